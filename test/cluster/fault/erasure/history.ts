/**
 * What callers saw of the rooms that are trimmed, erased from and destroyed, as plain data for the checker. `start`
 * and `end` are ticks of one counter. A message is {seq, epochMs, id}, where `id` is its body and no two are alike.
 */
export class ErasureHistory {
  /** By name, the `createdMs` of each room that had it. A namesake's times are all later than the old room's. */
  lives = {};
  /** {room, id, start, end, seq?, epochMs?}; without a seq it was refused. */
  appends = [];
  /** {room, createdMs, how: "trim" | "erase" | "erase member" | "destroy", fromSeq, throughSeq, start, end} */
  removals = [];
  /** {room, start, messages}, without the deleted ones. */
  reads = [];
  /** By name, {kind: "inbox" | "group", events}. A group's workers share one list, in the order of arrival. */
  followers = {};
  /** What each replica holds of each room at the end: {room, start, messages, firstSeq, problems}. */
  ends = [];
  /** {room, id} for each body that the database's table still has after a last Compact. */
  rows = [];
  /** Over all compactions. */
  scrubbedRooms = 0;
  #clock = 0;

  tick() {
    return ++this.#clock;
  }

  /** Starts a follower's record, and gives the function that adds one of the client's events to it. */
  following(name, kind) {
    const events = [];
    this.followers[name] = { kind, events };
    return ({ type, room, seq, throughSeq, epochMs, body }, worker) => {
      if (!room) return;
      events.push({
        type,
        room,
        seq: seq ?? throughSeq,
        epochMs,
        id: body?.toString(),
        worker,
        at: this.tick(),
      });
    };
  }
}

export function undeleted(messages) {
  return messages
    .filter(({ deleted }) => !deleted)
    .map(({ seq, epochMs, body }) => ({ seq, epochMs, id: body.toString() }));
}
