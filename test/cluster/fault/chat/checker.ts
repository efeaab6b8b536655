const RULES = {
  *lost({ log, appends }) {
    for (const { id, seq, outcome } of appends) {
      if (outcome === "stored" && log[seq - 1]?.id !== id) yield `${id} was acknowledged at seq ${seq}`;
    }
  },

  *twice({ log }) {
    const firstAt = new Map();
    for (const { id, seq } of log) {
      if (firstAt.has(id)) yield `${id} is at seqs ${firstAt.get(id)} and ${seq}`;
      else firstAt.set(id, seq);
    }
  },

  *invented({ log, appends }) {
    const sent = new Set(appends.map(({ id }) => id));
    for (const { id, seq } of log) if (!sent.has(id)) yield `nobody sent the body at seq ${seq}`;
  },

  *"refused but written"({ log, appends }) {
    const held = new Set(log.map(({ id }) => id));
    for (const { id, outcome, reason } of appends) {
      if (outcome === "refused" && held.has(id)) yield `${id} was refused with ${reason}`;
    }
  },

  *gap({ log, reads }) {
    for (const { reader, afterSeq, seen, toEnd } of [
      { reader: "the log", afterSeq: 0, seen: log },
      ...reads,
    ]) {
      const at = seen.findIndex(({ seq }, index) => seq !== afterSeq + index + 1);
      if (at >= 0) yield `${reader} had seq ${seen[at].seq} in place of ${afterSeq + at + 1}`;
      else if (toEnd && afterSeq + seen.length < log.length) yield `${reader} never got the last messages`;
    }
  },

  *order({ log, reads }) {
    for (const { reader, seen } of reads) {
      const other = seen.find(({ seq, id }) => log[seq - 1]?.id !== id);
      if (other) yield `${reader} saw another message at seq ${other.seq}`;
    }
  },

  *"stale read"({ log, appends, heads }) {
    const stored = appends.filter(({ outcome }) => outcome === "stored");
    const calls = [...heads, ...stored.map((call) => ({ ...call, headSeq: call.seq }))];
    for (const [call, earlier] of setbacks(calls, "headSeq")) {
      yield `a call found the head at ${call.headSeq} after one that found it at ${earlier}`;
    }
    for (const { headSeq } of heads) if (headSeq > log.length) yield `the head was once at ${headSeq}`;
  },

  *cursor({ log, cursors }) {
    for (const member of new Set(cursors.map((call) => call.member))) {
      const calls = cursors.filter((call) => call.member === member);
      for (const mark of ["deliveredSeq", "readSeq"]) {
        for (const [call, earlier] of setbacks(calls, mark)) {
          yield `${member}'s ${mark} went from ${earlier} to ${call[mark]}`;
        }
        for (const call of calls) {
          if (call[mark] < call.asked[mark])
            yield `${member}'s ${mark} ignored an ack of ${call.asked[mark]}`;
        }
      }
      for (const { readSeq, deliveredSeq } of calls) {
        if (readSeq > deliveredSeq || deliveredSeq > log.length) {
          yield `${member} had read ${readSeq} and been delivered ${deliveredSeq} of ${log.length}`;
        }
      }
    }
  },

  *budget({ log, bodyBytes, appends, budget }) {
    const used = log.reduce((sum, { bytes }) => sum + bytes, 0);
    if (log.length > budget.msgs) yield `it holds ${log.length} messages`;
    if (used > budget.bytes) yield `it holds ${used} bytes`;
    if (used !== bodyBytes) yield `it holds ${used} bytes and counts ${bodyBytes}`;
    for (const { reason, bytes } of appends) {
      const fits = {
        ROOM_MSGS_CLIFF: log.length < budget.msgs,
        ROOM_BYTES_CLIFF: used + bytes <= budget.bytes,
      };
      if (fits[reason]) yield `an append that fits was refused with ${reason}`;
    }
  },

  *inbox({ members, inboxes }) {
    for (const member of new Set([...members, ...inboxes])) {
      if (members.includes(member) !== inboxes.includes(member)) yield `${member}'s inbox disagrees with it`;
    }
  },

  *audit({ problems }) {
    yield* problems;
  },
};

/** The promises that a ChatHistory breaks, each as {rule, place, problem}. */
export function chatViolations(history) {
  const kinds = ["appends", "heads", "cursors", "reads"];
  const rooms = new Map();
  const roomOf = (name) => {
    if (!rooms.has(name)) {
      const end = history.rooms[name] ?? { log: [], bodyBytes: 0, members: [], inboxes: [], problems: [] };
      rooms.set(name, {
        ...end,
        budget: history.budget,
        ...Object.fromEntries(kinds.map((kind) => [kind, []])),
      });
    }
    return rooms.get(name);
  };
  Object.keys(history.rooms).forEach(roomOf);
  for (const kind of kinds) for (const call of history[kind]) roomOf(call.room)[kind].push(call);

  return [...rooms].flatMap(([room, facts]) =>
    Object.entries(RULES).flatMap(([rule, check]) =>
      [...check(facts)].map((problem) => ({ rule, place: room, problem })),
    ),
  );
}

/** Each call whose `field` is below that of a call answered before it began, with that earlier value. */
function* setbacks(calls, field) {
  const byEnd = calls.toSorted((a, b) => a.end - b.end);
  let answered = 0;
  let most = 0;
  for (const call of calls.toSorted((a, b) => a.start - b.start)) {
    while (byEnd[answered]?.end < call.start) most = Math.max(most, byEnd[answered++][field]);
    if (call[field] < most) yield [call, most];
  }
}
