/** Each rule gets a BoardHistory, with the first replica's list as `record` and by id as `ordinals`. */
const RULES = {
  *"post lost"({ posts, ordinals }) {
    for (const { id, ordinal, again } of posts) {
      for (const told of [ordinal, again].filter(Boolean)) {
        if (ordinals.get(id) !== told)
          yield `${id} was durable at ${told}, and is at ${ordinals.get(id) ?? "none"}`;
      }
    }
  },

  *"post twice"({ record, ordinals }) {
    for (const { id, ordinal } of record) {
      if (ordinals.get(id) !== ordinal) yield `${id} is at ${ordinal} and ${ordinals.get(id)}`;
    }
  },

  *"post invented"({ record, posts, published }) {
    const sent = new Set([...posts, ...published].map(({ id }) => id));
    for (const { id, ordinal } of record) if (!sent.has(id)) yield `nobody sent the post at ${ordinal}`;
  },

  *ordinals({ record }) {
    const at = record.findIndex(({ ordinal }, index) => ordinal !== index + 1);
    if (at >= 0) yield `the record has ${record[at].ordinal} in place of ${at + 1}`;
  },

  *"intake lost"({ published, ordinals }) {
    for (const { id, healthy } of published) {
      if (healthy && !ordinals.has(id)) yield `${id} was published to healthy brokers`;
    }
  },

  *"intake order"({ published, ordinals }) {
    const previous = new Map();
    for (const { id, publisher } of published.filter((post) => ordinals.has(post.id))) {
      const earlier = previous.get(publisher);
      if (ordinals.get(earlier) > ordinals.get(id)) yield `${id} is stored before ${earlier}`;
      previous.set(publisher, id);
    }
  },

  *replicas({ record, lists }) {
    for (const list of lists) {
      const at = record.findIndex(
        ({ ordinal, id }, index) => list[index]?.ordinal !== ordinal || list[index].id !== id,
      );
      if (at >= 0) yield `the lists differ at ${record[at].ordinal}`;
      else if (list.length > record.length) yield `one list goes on past ${record.length} posts`;
    }
  },

  /**
   * The record keeps every post of a run, so a gap may only take back ordinals that were provisional. On a
   * replica that is cut off, those can include the one at which a watch resumes.
   */
  *"watch order"({ watches }) {
    for (const { watcher, afterOrdinal, frames } of watches) {
      const final = Math.min(afterOrdinal, frames[0]?.durableOrdinal ?? afterOrdinal);
      let position = afterOrdinal;
      for (const { gap, posts } of frames) {
        if (gap && (gap[0] <= final || gap[1] > position)) {
          yield `${watcher} got a gap from ${gap.join(" to ")}, having seen ${afterOrdinal + 1} to ${position}`;
        }
        position = Math.max(position, gap?.[1] ?? 0);
        for (const { ordinal } of posts) {
          if (ordinal !== position + 1) yield `${watcher} got ${ordinal} after ${position}`;
          position = ordinal;
        }
      }
    }
  },

  *watcher({ watches, record }) {
    for (const watcher of new Set(watches.map((watch) => watch.watcher))) {
      const held = heldAfter(watches.filter((watch) => watch.watcher === watcher));
      for (let index = 0; index < Math.max(held.length, record.length); index++) {
        if (held[index] === IN_GAP || held[index] === record[index]?.id) continue;
        yield `${watcher} has ${held[index] ?? "nothing"} at ${index + 1}, and the record ${record[index]?.id ?? "nothing"}`;
        break;
      }
    }
  },
};

const IN_GAP = Symbol("in a gap");

/** The promises that a BoardHistory breaks, each as {rule, place, problem}. */
export function boardViolations(history) {
  const [record] = history.lists;
  const facts = { ...history, record, ordinals: new Map(record.map(({ id, ordinal }) => [id, ordinal])) };
  return Object.entries(RULES).flatMap(([rule, check]) =>
    [...check(facts)].map((problem) => ({ rule, place: "the board", problem })),
  );
}

/** The ids that one watcher ends with, in order of ordinal. It forgets what lies past the place where it resumes. */
function heldAfter(watches) {
  const held = [];
  for (const { afterOrdinal, frames } of watches) {
    held.length = afterOrdinal;
    for (const { gap, posts } of frames) {
      if (gap) for (let ordinal = gap[0]; ordinal <= gap[1]; ordinal++) held[ordinal - 1] = IN_GAP;
      for (const { ordinal, id } of posts) held[ordinal - 1] = id;
    }
  }
  return held;
}
