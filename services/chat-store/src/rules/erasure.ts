import { createHash } from "node:crypto";
import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { wasLetIn } from "./membership.js";
import {
  type ChatMessage,
  type Cursor,
  countersOnly,
  NO_MENTIONS,
  type RoomChange,
  scopedKey,
  type Tombstone,
} from "./room.js";
import { emptyRoom, type RoomState, successor } from "./room-state.js";

/** A message that is about to be erased. */
export interface Erasable {
  readonly seq: number;
  readonly bodyBytes: number;
  readonly deleted: boolean;
}

/** The oldest messages of a room, which are about to be trimmed. */
export interface Trimmable {
  readonly throughSeq: number;
  readonly bodyBytes: number;
  readonly deletedCount: number;
}

const NO_BODY = new Uint8Array();
/** 132 bits of base64. */
const ERASED_KEY_CHARS = 22;

/** No message is appended without a sender. */
export function isErased({ sender }: Pick<ChatMessage, "sender">): boolean {
  return sender === "";
}

/** All that stays of an erased message. Its key gives way to one that only a retry of its append can match. */
export function asErased(message: ChatMessage, state: RoomState): ChatMessage {
  if (isErased(message)) return message;
  const key = message.key && erasedKey(scopedKey(message), state);
  return { ...message, sender: "", body: NO_BODY, mentions: NO_MENTIONS, key };
}

/** What stands in for a scoped key. The room's time salts it, since that outlasts an export and an import. */
function erasedKey(key: string, { keySalt, createdMs }: RoomState): string {
  const digest = createHash("sha256")
    .update(`${keySalt || createdMs}\0${key}`)
    .digest("base64url");
  // The `!` sorts before digits and letters, which keeps these random keys apart from callers' rising ones.
  return `!${digest.slice(0, ERASED_KEY_CHARS)}`;
}

/** The scoped key under which an erased or trimmed message is found, in place of its own. */
export function standInFor(key: string, state: RoomState): string {
  return scopedKey({ key: erasedKey(key, state), sender: "" });
}

/** The stand-in for a key of which only a digest is known: the first 16 bytes of SHA-256 of `<room>\0<key>`, in hex. */
export function standInForDigest(digest: string): string {
  return scopedKey({ key: `#${digest}`, sender: "" });
}

/** Whether any of a room's messages may be known only by a stand-in. */
export function hasStandIns({ erasedCount, firstSeq }: RoomState): boolean {
  return erasedCount > 0 || firstSeq > 1;
}

/** Every form under which a room may hold a scoped key. */
export function formsOfKey(key: string, room: string, state: RoomState): string[] {
  if (!hasStandIns(state)) return [key];
  const forms = [key, standInFor(key, state)];
  if (!state.keyDigests) return forms;
  return [
    ...forms,
    standInForDigest(createHash("sha256").update(`${room}\0${key}`).digest("hex").slice(0, 32)),
  ];
}

export function isStandIn(scoped: string): boolean {
  return scoped.endsWith("\0");
}

/** Records that the room's table reflects its first `erasures` erasures. */
export function scrubbed(room: string, state: RoomState, erasures: number): RoomChange {
  return erasingChange(room, state, { erasures: state.erasures, scrubbed: erasures });
}

/** Erases messages that are neither erased nor trimmed yet. Those not deleted before get a tombstone. */
export function eraseMessages(room: string, state: RoomState, messages: readonly Erasable[]): RoomChange {
  const tombstones = messages
    .filter(({ deleted }) => !deleted)
    .map(({ seq }, at): Tombstone => ({ seq, headSeq: state.headSeq, index: state.deletedCount + at }));
  return {
    ...erasingChange(room, state, {
      deletedCount: state.deletedCount + tombstones.length,
      erasedCount: state.erasedCount + messages.length,
      erasedBytes: messages.reduce((sum, { bodyBytes }) => sum + bodyBytes, state.erasedBytes),
    }),
    tombstones,
    details: { erasedSeqs: messages.map(({ seq }) => seq) },
  };
}

export function eraseCursor(room: string, state: RoomState, cursor: Cursor): RoomChange {
  const { member, joined, left } = cursor;
  return {
    ...erasingChange(room, state, {
      cursorCount: state.cursorCount - 1,
      memberCount: Math.max(0, state.memberCount - Number(wasLetIn(cursor))),
      leftCount: state.leftCount - Number(!!left),
      membershipChanges: state.membershipChanges + Number(joined),
    }),
    details: { removedMembers: [member] },
  };
}

export function eraseMentions(
  room: string,
  state: RoomState,
  member: string,
  seqs: readonly number[],
): RoomChange {
  return { ...erasingChange(room, state, {}), details: { unmentioned: { member, seqs } } };
}

export function trim(room: string, state: RoomState, oldest: Trimmable): RoomChange {
  return erasingChange(room, state, {
    firstSeq: oldest.throughSeq + 1,
    oldestMs: oldest.throughSeq < state.headSeq ? state.oldestMs : 0,
    trimmedBytes: state.trimmedBytes + oldest.bodyBytes,
    trimmedDeleted: state.trimmedDeleted + oldest.deletedCount,
  });
}

/** Leaves a marker, which keeps only what a later room of the name needs. It looks trimmed through the old head. */
export function destroy(
  room: string,
  state: RoomState,
  joinedMembers: readonly string[],
  nowMs: number,
): RoomChange {
  const marker = {
    ...emptyRoom(Math.max(state.createdMs, state.headEpochMs)),
    version: state.version + 1,
    headSeq: state.headSeq,
    openedSeq: state.headSeq,
    firstSeq: state.headSeq + 1,
    keySalt: state.keySalt || state.createdMs,
    keyDigests: state.keyDigests,
    openKey: state.openKey,
    incarnation: state.incarnation + 1,
    destroyed: true,
    destroyedMs: Math.max(nowMs, state.createdMs),
    membershipChanges: state.membershipChanges + 1,
    erasures: state.erasures + 1,
    scrubbed: state.scrubbed,
  };
  return { ...erasingChange(room, state, marker), details: { removedMembers: joinedMembers } };
}

/**
 * A new room's counters before its first commit. After a marker, all its times are later than the destroyed
 * room's whatever the clock says, so no landmark fits both.
 */
export function newRoom(nowMs: number, marker: RoomState | undefined): RoomState {
  if (!marker) return emptyRoom(nowMs);
  const createdMs = Math.max(nowMs, marker.createdMs + 1);
  return { ...marker, destroyed: false, createdMs, headEpochMs: createdMs };
}

/** An imported room's counters, as the commit that follows a marker. */
export function importedAfter(marker: RoomState | undefined, imported: RoomState): RoomState {
  if (!marker) return imported;
  const { version, incarnation, destroyedMs, membershipChanges, erasures, scrubbed } = marker;
  return {
    ...imported,
    version: version + 1,
    incarnation,
    destroyedMs,
    membershipChanges: membershipChanges + 1,
    erasures,
    scrubbed,
  };
}

/** For a caller whose seqs are those of a destroyed room. */
export function roomWasDestroyed(room: string, seq: number, head: number): Refusal {
  const detail =
    `the room ${quote(room)} that the reader knew was destroyed. A room that has its name now is another ` +
    "one, so forget the old seqs and read from the member's cursor or from the start";
  return new Refusal("HISTORY_CHANGED", detail, { room, seq, head, destroyed: "true" });
}

function erasingChange(room: string, state: RoomState, changed: Partial<RoomState>): RoomChange {
  return countersOnly(room, { ...successor(state), erasures: state.erasures + 1, ...changed });
}
