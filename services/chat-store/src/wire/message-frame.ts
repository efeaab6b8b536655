/** The tags of postroom.chat.v1.Message. Stores write and read its fields in place. */
export const MESSAGE_TAG = {
  seq: 0x08,
  epochMs: 0x10,
  kind: 0x18,
  sender: 0x22,
  body: 0x2a,
  deleted: 0x30,
  silent: 0x38,
  replacesSeq: 0x40,
  editedSeq: 0x48,
  parentSeq: 0x50,
  reactsToSeq: 0x58,
  mentions: 0x62,
  replyCount: 0x68,
  lastReplySeq: 0x70,
  reactions: 0x7a,
} as const;
/** The tags of postroom.chat.v1.Reaction. */
export const REACTION_TAG = { body: 0x0a, count: 0x10, ownSeq: 0x18 } as const;
