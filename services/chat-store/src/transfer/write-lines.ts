import type { ChatMessage, Cursor, Tombstone, TrimmedKey } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { PLANE_VERSION, TOTALS, type Total } from "./lines.js";

/** Metadata is cut into lines of this many bytes, so that only a row's line can be long. */
const METADATA_LINE_BYTES = 1024;

export const RESTART_LINE = "meta:restart\t1\n";

export function heading(state: RoomState, firstSeq: number, metadata: Uint8Array): string {
  // The rows that gave these times may be gone.
  const ofTrim = {
    "meta:first": firstSeq,
    "meta:head_ms": state.headEpochMs,
    "meta:last_message_ms": state.lastMessageMs,
  };
  const optional = optionalLines({
    "meta:closed": Number(state.closed),
    "meta:members_only": Number(state.membersOnly),
    "meta:opened": state.openedSeq,
    "meta:open_key": state.openKey,
    "meta:key_salt": state.keySalt,
    "meta:key_digests": Number(state.keyDigests),
    "meta:bytes_cliff": state.bytesCliff,
    "meta:msgs_cliff": state.msgsCliff,
    "meta:retention_ms": state.retentionMs,
    ...(firstSeq > 1 && ofTrim),
  });
  const required = totalLine("meta:format", PLANE_VERSION) + totalLine("meta:created", state.createdMs);
  return required + optional + metadataLines(metadata);
}

export function totals(headSeq: number, bytes: number, trimmedBytes: number, erasedBytes: number): string {
  const gone = optionalLines({ "meta:trimmed_bytes": trimmedBytes, "meta:erased_bytes": erasedBytes });
  return gone + totalLine("q:n", headSeq) + totalLine("meta:bytes", bytes);
}

export function messageLines(message: ChatMessage): string {
  const { seq, epochMs, kind, sender, body, key, silent, replacesSeq, parentSeq, reactsToSeq } = message;
  let text = `q:${seq - 1}\tm|${seq}|${epochMs}|${kind}|${encodeURIComponent(sender)}|${hexOf(body)}\n`;
  if (key !== "") text += `key:${seq}\t${encodeURIComponent(key)}\n`;
  if (replacesSeq > 0) text += `edit:${seq}\t${replacesSeq}\n`;
  else if (reactsToSeq > 0) text += `reaction:${seq}\t${reactsToSeq}\n`;
  else if (silent) text += `silent:${seq}\t1\n`;
  if (parentSeq > 0) text += `reply:${seq}\t${parentSeq}\n`;
  for (const member of message.mentions) text += `mention:${seq}\t${encodeURIComponent(member)}\n`;
  return text;
}

export function cursorLines(cursor: Cursor): string {
  const { member, deliveredSeq, readSeq, joined, left, hiddenSeq, startSeq, devices = [] } = cursor;
  const name = encodeURIComponent(member);
  let text = `cur:${name}\t${deliveredSeq}\n`;
  if (readSeq > 0) text += `read:${name}\t${readSeq}\n`;
  if (joined) text += `member:${name}\t1\n`;
  if (left) text += `left:${name}\t1\n`;
  if (cursor.muted) text += `muted:${name}\t1\n`;
  if (cursor.metadata) text += `member_metadata:${name}\t${hexOf(Buffer.from(cursor.metadata, "base64"))}\n`;
  if (hiddenSeq) text += `hidden:${name}\t${hiddenSeq}\n`;
  if (startSeq !== undefined) text += `start:${name}\t${startSeq}\n`;
  for (const mark of devices)
    text += `device:${name}/${encodeURIComponent(mark.device)}\t${mark.deliveredSeq}\n`;
  return text;
}

export function tombstoneLine({ seq, headSeq }: Omit<Tombstone, "index">): string {
  return `del:${seq}\t${headSeq}\n`;
}

/** A stand-in is a key scoped to no sender, so it ends in the separator. */
export function trimmedKeyLine([standIn, seq]: TrimmedKey): string {
  return `trimmed_key:${seq}\t${encodeURIComponent(standIn.slice(0, -1))}\n`;
}

function totalLine(total: Total, value: number): string {
  return `${total}\t${value}\n`;
}

/** The lines of those totals that are not 0. */
function optionalLines(totals: Partial<Record<Total, number>>): string {
  return TOTALS.map((total) => (totals[total] ? totalLine(total, totals[total]) : "")).join("");
}

function metadataLines(metadata: Uint8Array): string {
  let text = "";
  for (let at = 0; at < metadata.length; at += METADATA_LINE_BYTES)
    text += `metadata:${at / METADATA_LINE_BYTES}\t${hexOf(metadata.subarray(at, at + METADATA_LINE_BYTES))}\n`;
  return text;
}

function hexOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex");
}
