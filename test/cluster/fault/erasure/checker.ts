import { FollowerCopy } from "./follower.js";

/** Each takes the facts of one room's name, and yields [rule, problem]. */
const CHECKS = [
  function* keptUnlessRemoved({ stored, ends, removalsOf }) {
    for (const message of stored.filter((one) => removalsOf(one).length === 0)) {
      if (
        ends.some(({ messages }) => !messages.some(({ seq, id }) => seq === message.seq && id === message.id))
      )
        yield ["lost", `${message.id} was acknowledged at seq ${message.seq}, and nobody removed it`];
    }
  },

  function* goneOnceRemoved({ reads, ends, removalsOf }) {
    for (const { start, messages } of [...reads, ...ends]) {
      for (const message of messages) {
        const removal = removalsOf(message).find(({ end }) => end < start);
        if (removal) yield ["brought back", `${message.id} was read after its ${removal.how}`];
      }
    }
  },

  /** Over all the rooms that had the name. */
  function* onePlaceEach({ sightings }) {
    const [idAt, seqOf] = [new Map(), new Map()];
    for (const { seq, id } of sightings) {
      if ((idAt.get(seq) ?? id) !== id) yield ["reordered", `seq ${seq} is ${idAt.get(seq)} and ${id}`];
      if ((seqOf.get(id) ?? seq) !== seq) yield ["twice", `${id} is at seqs ${seqOf.get(id)} and ${seq}`];
      idAt.set(seq, id);
      seqOf.set(id, seq);
    }
  },

  function* followersKeepUp({ followers, ends, lifeOf, stored }) {
    const { messages, firstSeq } = ends[0] ?? { messages: [], firstSeq: 1 };
    const left = new Map(messages.map(({ seq, id }) => [seq, id]));
    for (const { name, kind, events } of followers) {
      // A group is not told of a room that was destroyed before it was sent any of it, so it may start in a later one.
      const [first] = events;
      const isLate = kind === "group" && first?.type === "message";
      const seqs = isLate
        ? [first, ...stored.filter((one) => lifeOf(one) === lifeOf(first))].map(({ seq }) => seq)
        : [1];
      const copy = new FollowerCopy(kind === "group", Math.min(...seqs) - 1);
      for (const event of events) copy[event.type](event, lifeOf(event));
      for (const [rule, problem] of copy.objections) yield [rule, `${name} ${problem}`];
      for (const [seq, id] of left) if (copy.held.get(seq) !== id) yield ["lost", `${name} lacks ${id}`];
      for (const [seq, id] of copy.held) {
        // An inbox is told only of the trims that it is behind.
        if (left.get(seq) !== id && (kind === "group" || seq >= firstSeq))
          yield ["not told", `${name} still holds ${id}`];
      }
    }
  },

  function* nothingLeftInTheTable({ rows, ends }) {
    const left = new Set(ends[0]?.messages.map(({ id }) => id));
    for (const { id } of rows) if (!left.has(id)) yield ["left behind", `${id} is stored after Compact`];
  },

  function* sound({ ends }) {
    for (const { problems } of ends) for (const problem of problems) yield ["audit", problem];
  },
];

/** The promises that an ErasureHistory breaks, each as {rule, place, problem}. */
export function erasureViolations(history) {
  return Object.keys(history.lives).flatMap((place) => {
    const facts = factsOf(history, place);
    return CHECKS.flatMap((check) => [...check(facts)].map(([rule, problem]) => ({ rule, place, problem })));
  });
}

function factsOf(history, name) {
  const own = (items) => items.filter(({ room }) => room === name);
  const kinds = ["appends", "removals", "reads", "ends", "rows"];
  const [appends, removals, reads, ends, rows] = kinds.map((kind) => own(history[kind]));
  const followers = Object.entries(history.followers).map(([name, { kind, events }]) => ({
    name,
    kind,
    events: own(events),
  }));
  const lives = history.lives[name];
  // The retry of a trimmed append is answered with no time. Rooms that are trimmed have one life.
  const lifeOf = ({ epochMs }) => lives.findLast((createdMs) => createdMs <= epochMs) ?? lives[0];
  const removalsOf = (message) =>
    removals.filter(
      ({ createdMs, fromSeq, throughSeq }) =>
        fromSeq <= message.seq && message.seq <= throughSeq && createdMs === lifeOf(message),
    );
  const stored = appends.filter(({ seq }) => seq);
  const sightings = [
    ...stored,
    ...[...reads, ...ends].flatMap(({ messages }) => messages),
    ...followers.flatMap(({ events }) => events.filter(({ type }) => type === "message")),
  ];
  return { stored, reads, ends, rows, followers, sightings, lifeOf, removalsOf };
}
