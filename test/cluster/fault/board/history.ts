/** What the board's callers saw in one run, as plain data for the checker. A post's `id` is its text. */
export class BoardHistory {
  /** gRPC posts: {id, attempts, ordinal?, again?}. `ordinal` was answered as durable, and `again` to a later retry. */
  posts = [];
  /** NATS posts in the order sent: {id, publisher, healthy}; `healthy` if the brokers had no cause to lose it. */
  published = [];
  /** Watch calls in order: {watcher, afterOrdinal, frames: [{gap?: [from, to], posts: [{ordinal, id}], durableOrdinal}]} */
  watches = [];
  /** Each replica's whole list at the end: [{ordinal, id}] */
  lists = [];
}

export function entryOf({ ordinal, text }) {
  return { ordinal, id: text };
}
