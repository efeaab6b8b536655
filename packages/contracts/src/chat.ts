export * from "./gen/postroom/chat/v1/chat_store_pb.js";

/** The tags of AppendRequest's fields, for the code that reads and writes them in place. */
export const APPEND_TAGS = {
  room: 0x0a,
  kind: 0x10,
  sender: 0x1a,
  body: 0x22,
  key: 0x2a,
  expectedHead: 0x30,
  silent: 0x38,
  replacesSeq: 0x40,
  asMember: 0x4a,
  parentSeq: 0x50,
  reactsToSeq: 0x58,
  mentions: 0x62,
} as const;
