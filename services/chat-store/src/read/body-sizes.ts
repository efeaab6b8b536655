import { setImmediate as nextTurn } from "node:timers/promises";
import type { RoomView } from "../storage/room-view.js";
import { intactMessages } from "./intact-messages.js";

const MESSAGES_PER_TURN = 64;
const BYTES_PER_TURN = 32 * 1024;

/**
 * The sizes of the bodies in one incarnation of a room, each read once. A command that loses to a rival's commit can
 * then decide again at once. If it read them anew, it would lose for ever in a room that is never quiet.
 */
export class BodySizes {
  readonly #known = new Map<number, number>();

  /** 0 for a message that is damaged or trimmed. */
  async of(room: RoomView, seq: number): Promise<number> {
    if (!this.#known.has(seq)) await this.#readFrom(room, seq);
    return this.#known.get(seq) ?? 0;
  }

  async #readFrom(room: RoomView, seq: number): Promise<void> {
    await nextTurn();
    this.#known.set(seq, 0);
    if (seq < room.state.firstSeq) return;
    const { messages } = await intactMessages(
      (toSeq) => room.messages(seq, toSeq, BYTES_PER_TURN),
      seq,
      Math.min(room.state.headSeq, seq + MESSAGES_PER_TURN - 1),
    );
    for (const message of messages) this.#known.set(message.seq, message.body.length);
  }
}
