/**
 * Two streams hold everything, however many rooms and members there are.
 *
 * The log has a subject for each room's latest records, one for each room in each inbox, one for each
 * inbox that has been locked, and one for probes.
 * The broker repeats the headers of all it stores there as news. The other stream holds the
 * pages of the rooms' tables.
 */
export const LOG_STREAM = "postroom-chat-log";
export const PAGE_STREAM = "postroom-chat-pages";
export const LOG = "postroom.chat.log";
export const NEWS = "postroom.chat.feed";
export const TURN = "postroom.chat.turn";
export const PAGE_SUBJECT = "postroom.chat.page";
export const PROBE_SUBJECT = `${LOG}.probe`;

/** The broker keeps this many records of a room. A checkpoint has moved older ones into pages. */
export const RECORDS_KEPT = 128;

/** A name as one token of a subject. */
export function encodeName(name: string): string {
  return Buffer.from(name).toString("base64url");
}

export function decodeName(token = ""): string {
  return Buffer.from(token, "base64url").toString();
}

/** With no room, the pattern for all. */
export function roomSubject(room?: string): string {
  return `${LOG}.room.${room === undefined ? "*" : encodeName(room)}`;
}

export function inboxLockSubject(member: string): string {
  return `${LOG}.lock.${encodeName(member)}`;
}

/** With no room, the pattern for all of the member's. */
export function inboxSubject(member: string, room?: string): string {
  return `${LOG}.inbox.${encodeName(member)}.${room === undefined ? "*" : encodeName(room)}`;
}
