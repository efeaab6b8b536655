import { type EditTarget, originalOf } from "../rules/edits.js";
import type { RoomView } from "../storage/room-view.js";

/** The edits of a message that are not trimmed, oldest first and deleted ones included. */
export async function editsOf(room: RoomView, seq: number): Promise<number[]> {
  const [list] = await room.editLists(seq, seq);
  return list?.edits.filter((edit) => edit >= room.state.firstSeq) ?? [];
}

/** The message that an edit names, if the room holds it. */
export async function editTarget(room: RoomView, seq: number): Promise<EditTarget | undefined> {
  if (seq < room.state.firstSeq || seq > room.state.headSeq) return undefined;
  const [message] = await room.messages(seq, seq, 0);
  if (!message) return undefined;
  const original = originalOf(message);
  const list = { seq: original, edits: await editsOf(room, original) };
  return { sender: message.sender, deleted: await room.isDeleted(seq), list };
}
