import { invalidField, limitReached, Refusal } from "@postroom/shared/refusal";
import { storedBytes, storedCount } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import type { ChatMessage } from "./room.js";
import type { RoomState } from "./room-state.js";

/** The kinds that a message may have. The contract fixes this range. */
const KINDS = { first: 1, last: 6 } as const;
const NAME_BYTES_MAX = 256;
const CONTROL_CHARACTER = /\p{Cc}/u;

export type Limits = Pick<
  ChatConf,
  | "room_bytes_cliff"
  | "room_msgs_cliff"
  | "body_bytes_max"
  | "room_members_max"
  | "inbox_rooms_max"
  | "message_edits_max"
  | "metadata_bytes_max"
  | "message_mentions_max"
  | "reaction_bytes_max"
  | "reaction_bodies_max"
>;
export type Content = Omit<ChatMessage, "seq" | "epochMs">;

/** Rooms, members, senders and keys are all names. */
export function checkName(field: string, name: string): string {
  if (name === "") throw invalidField(field, "must not be empty");
  // No UTF-16 unit takes more than three bytes, so most names need no counting.
  if (name.length * 3 > NAME_BYTES_MAX && Buffer.byteLength(name) > NAME_BYTES_MAX) {
    throw invalidField(
      field,
      `is ${Buffer.byteLength(name)} bytes long, and may be at most ${NAME_BYTES_MAX}`,
    );
  }
  if (CONTROL_CHARACTER.test(name)) throw invalidField(field, `${quote(name)} holds a control character`);
  return name;
}

export function checkContent(content: Content, limits: Limits): void {
  const { kind, sender, body, key, mentions } = content;
  checkName("sender", sender);
  if (key !== "") checkName("idempotency_key", key);
  if (kind < KINDS.first || kind > KINDS.last) {
    throw new Refusal("KIND_OUT_OF_RANGE", `kind is ${kind}, and must be ${KINDS.first} to ${KINDS.last}`, {
      kind,
    });
  }
  if (body.length > limits.body_bytes_max)
    throw bodyTooLarge(body.length, "body_bytes_max", limits.body_bytes_max);
  if (content.parentSeq > 0 && content.replacesSeq > 0)
    throw invalidField(
      "parent_seq",
      "must not be set with replaces_seq; an edit stays in its original's thread",
    );
  if (content.reactsToSeq > 0) checkReaction(content, limits);
  if (mentions.length > 0) checkMentions(mentions, limits);
}

function checkReaction({ body, mentions, replacesSeq, parentSeq }: Content, limits: Limits): void {
  if (replacesSeq > 0 || parentSeq > 0)
    throw invalidField("reacts_to_seq", "must not be set with replaces_seq or parent_seq");
  if (mentions.length > 0) throw invalidField("mentions", "must be empty in a reaction");
  if (body.length === 0) throw invalidField("body", "must not be empty in a reaction");
  if (body.length > limits.reaction_bytes_max)
    throw bodyTooLarge(body.length, "reaction_bytes_max", limits.reaction_bytes_max);
}

function checkMentions(mentions: readonly string[], { message_mentions_max: limit }: Limits): void {
  if (mentions.length > limit)
    throw limitReached("message_mentions_max", limit, `the message mentions ${mentions.length} members`);
  for (const member of mentions) checkName("mentions", member);
}

export function bodyTooLarge(size: number, row: string, limit: number): Refusal {
  return new Refusal("BODY_TOO_LARGE", `the body has ${size} bytes; ${row} is ${limit}`, {
    row,
    limit,
    size,
  });
}

export function checkMetadata(bytes: number, { metadata_bytes_max: limit }: Limits): void {
  if (bytes > limit) throw limitReached("metadata_bytes_max", limit, `the metadata has ${bytes} bytes`);
}

/** The room's own budgets, or else the conf's. */
export function budgetsOf(state: RoomState, limits: Limits): { bytes: number; msgs: number } {
  return {
    bytes: state.bytesCliff || limits.room_bytes_cliff,
    msgs: state.msgsCliff || limits.room_msgs_cliff,
  };
}

/** Refuses one more message if it would pass a budget. Landing exactly on one is allowed. */
export function checkBudget(room: string, state: RoomState, bodyBytes: number, limits: Limits): void {
  const { bytes, msgs } = budgetsOf(state, limits);
  if (storedBytes(state) + bodyBytes > bytes) {
    const [row, limit, used] = ["room_bytes_cliff", bytes, storedBytes(state)];
    const problem = `the room ${quote(room)} holds ${used} bytes and cannot take ${bodyBytes} more`;
    const budget = state.bytesCliff ? "its own bytes_cliff" : row;
    throw new Refusal("ROOM_BYTES_CLIFF", `${problem}; ${budget} is ${limit}`, { room, row, limit, used });
  }
  if (storedCount(state) >= msgs) {
    const [row, limit, used] = ["room_msgs_cliff", msgs, storedCount(state)];
    const problem = `the room ${quote(room)} holds ${used} messages`;
    const budget = state.msgsCliff ? "its own msgs_cliff" : row;
    throw new Refusal("ROOM_MSGS_CLIFF", `${problem}; ${budget} is ${limit}`, { room, row, limit, used });
  }
}

export function checkWithinHead(field: string, seq: number, { headSeq: head }: RoomState): void {
  if (seq > head) {
    throw new Refusal("SEQ_OUT_OF_RANGE", `${field} is ${seq}, past the room's head of ${head}`, {
      field,
      head,
    });
  }
}

/** How much of its tighter budget a room has used, from 0 to 100. */
export function percentUsed(state: RoomState, limits: Limits): number {
  const { bytes, msgs } = budgetsOf(state, limits);
  return Math.max((100 * storedBytes(state)) / bytes, (100 * storedCount(state)) / msgs);
}

export function checkEraseAllowed({ allow_erase }: Pick<ChatConf, "allow_erase">): void {
  if (allow_erase) return;
  const problem = "erasure is off; the row allow_erase|true in chatstore.conf turns it on";
  throw new Refusal("ERASE_DISABLED", problem, { row: "allow_erase" });
}

export function inboxFull(member: string, { inbox_rooms_max: limit }: Limits): Refusal {
  const problem = `the inbox of ${quote(member)} is full: ListInbox shows its rooms, and LeaveRoom frees a place`;
  return limitReached("inbox_rooms_max", limit, problem);
}
