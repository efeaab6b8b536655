import { type EditTarget, originalOf } from "../rules/edits.js";
import type { ChatMessage } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

/** The edits of a message that are not trimmed, oldest first and deleted ones included. */
export async function editsOf(room: RoomView, seq: number): Promise<number[]> {
  const [list] = await room.editLists(seq, seq);
  return list?.edits.filter((edit) => edit >= room.state.firstSeq) ?? [];
}

/** Nothing, if the seq is trimmed or past the head. */
export async function messageAt(room: RoomView, seq: number): Promise<ChatMessage | undefined> {
  if (seq < room.state.firstSeq || seq > room.state.headSeq) return undefined;
  return (await room.messages(seq, seq, 0))[0];
}

/** The edits past `afterSeq` of the messages from one seq to another, which may be trimmed. */
export async function editsAfter(
  room: RoomView,
  fromSeq: number,
  toSeq: number,
  afterSeq: number,
): Promise<number[]> {
  if (afterSeq >= room.state.headSeq) return [];
  const lists = await room.editLists(fromSeq, toSeq);
  return lists.flatMap(({ edits }) => edits.filter((edit) => edit > afterSeq)).sort((a, b) => a - b);
}

/** The message that an edit names, if the room holds it. */
export async function editTarget(room: RoomView, seq: number): Promise<EditTarget | undefined> {
  const message = await messageAt(room, seq);
  if (!message) return undefined;
  const original = originalOf(message);
  const list = { seq: original, edits: await editsOf(room, original) };
  return { sender: message.sender, deleted: await room.isDeleted(seq), list };
}
