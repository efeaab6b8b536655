import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import type { RoomState } from "../rules/room.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import type { Frames } from "./frames.js";

/** How far one subscriber has got in one room. No messages are queued for it, however far behind it is. */
export class Position {
  #seq: number;
  /**
   * Starts at `afterSeq`: deletions made before that message existed were sent ahead of it, so they are
   * skipped.
   */
  #tombstonesFrom: TombstonePlace | number;
  #deletionsSeen: number;
  readonly #backlog: RoomState;

  constructor(afterSeq: number, state: RoomState) {
    this.#seq = afterSeq;
    this.#backlog = state;
    // A subscriber that starts with no messages needs no notice of earlier deletions.
    const seen = afterSeq === 0 ? state.deletedCount : 0;
    this.#deletionsSeen = seen;
    this.#tombstonesFrom = seen > 0 ? { headSeq: state.headSeq, index: seen - 1 } : afterSeq;
  }

  get seq(): number {
    return this.#seq;
  }

  /** Whether everything that the room held at the start has been sent. */
  get pastBacklog(): boolean {
    return this.reached(this.#backlog);
  }

  reached({ headSeq, deletedCount }: RoomState): boolean {
    return this.#seq >= headSeq && this.#deletionsSeen >= deletedCount;
  }

  /** Moves one page on, and gives what to send for it, if anything. Deletions go before later messages. */
  async step(room: RoomView, frames: Frames, pageSize: number): Promise<Frame | undefined> {
    const { state } = room;
    if (this.#deletionsSeen < state.deletedCount) {
      const page = await room.tombstones(this.#tombstonesFrom, pageSize);
      this.#tombstonesFrom = page.at(-1) ?? this.#tombstonesFrom;
      if (page.length < pageSize) this.#deletionsSeen = state.deletedCount;
      // A message not yet sent needs no notice: it will go out marked as deleted.
      const deletedSeqs = page.filter(({ seq }) => seq <= this.#seq).map(({ seq }) => BigInt(seq));
      return deletedSeqs.length > 0
        ? Frame.encode(SubscribeResponseSchema, { room: room.name, deletedSeqs })
        : undefined;
    }
    if (this.#seq >= state.headSeq) return undefined;
    const { frame, lastSeq } = await frames.after(room, state, this.#seq);
    this.#seq = lastSeq;
    return frame;
  }
}
