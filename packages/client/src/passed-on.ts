// One method's result is often the natural request of another, as in `deleteMessage(event)`. A request may
// not have unknown keys, so the keys that only such a result has are dropped first.

/** The keys that tell a kind of result from a misspelt request, and the others that it may have. */
interface ResultKeys {
  readonly always: readonly string[];
  readonly also: readonly string[];
}

export const MESSAGE: ResultKeys = {
  always: ["seq", "epochMs"],
  also: [
    "type",
    "kind",
    "sender",
    "body",
    "deleted",
    "silent",
    "replacesSeq",
    "editedSeq",
    "parentSeq",
    "reactsToSeq",
    "mentions",
    "replyCount",
    "lastReplySeq",
    "reactions",
  ],
};
export const CURSOR: ResultKeys = {
  always: ["unread", "deliveredSeq", "readSeq"],
  also: ["badge", "joined", "mentionCount", "muted", "metadata"],
};
export const ROSTER_ENTRY: ResultKeys = { always: ["lastSeenMs"], also: [] };
export const THREAD: ResultKeys = {
  always: ["replies", "replyCount"],
  also: ["standalone", "provisional", "root", "truncated", "incomplete"],
};

/** If `given` is such a result, leaves out those of its keys that the request does not take. */
export function passedOn<Given>(
  given: Given,
  { always, also }: ResultKeys,
  taken: readonly string[] = [],
): Given {
  if (typeof given !== "object" || given === null || !always.every((key) => key in given)) return given;
  const isKept = (key: string): boolean =>
    taken.includes(key) || !(always.includes(key) || also.includes(key));
  return Object.fromEntries(Object.entries(given).filter(([key]) => isKept(key))) as Given;
}
