import { isRefusal } from "@postroom/shared/refusal";
import type { RoomView } from "../storage/room-view.js";

/** The first seq dated `epochMs` or later, or the one after the head. Times never go back, so it bisects. */
export async function firstSeqSince(room: RoomView, epochMs: number): Promise<number> {
  const { firstSeq, headSeq, headEpochMs } = room.state;
  if (epochMs > headEpochMs) return headSeq + 1;
  let low = firstSeq;
  for (let high = headSeq + 1; low < high; ) {
    const middle = Math.floor((low + high) / 2);
    // A damaged message has no time, so a neighbour is asked in its place.
    const { seq, epochMs: found } = await dated(room, middle).catch((error: unknown) => {
      if (!isRefusal(error, "STORE_CORRUPT") || middle === low) throw error;
      return dated(room, middle - 1);
    });
    if (found < epochMs) low = seq + 1;
    else high = seq;
  }
  return low;
}

async function dated(room: RoomView, seq: number): Promise<{ seq: number; epochMs: number }> {
  const [message] = await room.messages(seq, seq, 0);
  return { seq, epochMs: message?.epochMs ?? 0 };
}
