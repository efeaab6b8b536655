import { createHash } from "node:crypto";

/** Names a body by its whole content. No two bodies in a run are alike. */
export function idOf(body) {
  return createHash("sha1").update(body).digest("base64url");
}

/**
 * What chat-store's callers saw in one run, as plain data for the checker. `start` and `end` are ticks of one
 * counter, so a call whose `end` is below another's `start` was answered before the other was made.
 */
export class ChatHistory {
  /** {room, id, bytes, start, end, outcome: "stored" | "refused" | "unknown", seq?, reason?} */
  appends = [];
  /** {room, start, end, headSeq} */
  heads = [];
  /** {room, member, start, end, asked: {deliveredSeq, readSeq}, deliveredSeq, readSeq} */
  cursors = [];
  /** {reader, room, afterSeq, seen: [{seq, id}], toEnd}; `toEnd` if it read on until all was quiet. */
  reads = [];
  /**
   * Each room at the end, by name: {log: [{seq, id, bytes}], bodyBytes, members, inboxes, problems}, where
   * `inboxes` names the members whose inbox lists the room.
   */
  rooms = {};
  #clock = 0;

  /** `budget` is {msgs, bytes}, for each room. */
  constructor(budget) {
    this.budget = budget;
  }

  tick() {
    return ++this.#clock;
  }

  /** Starts a record of one reader's messages from one room, and gives the function that adds to it. */
  reading(reader, room, afterSeq, toEnd = false) {
    const seen = [];
    this.reads.push({ reader, room, afterSeq, seen, toEnd });
    return ({ seq, body }) => seen.push({ seq, id: idOf(body) });
  }
}
