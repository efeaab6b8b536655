import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import type { Draft } from "@postroom/server/rpc/handlers";
import type { RoomState } from "../rules/room.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import type { Frames } from "./frames.js";

/** The most that one deleted seq takes in a frame. */
const SEQ_BYTES = 8;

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

  /** The position of a subscriber that has been sent all that a room held in this state. */
  static atEndOf(state: RoomState): Position {
    const position = new Position(0, state);
    position.#seq = state.headSeq;
    if (state.deletedCount === 0) position.#tombstonesFrom = state.headSeq;
    return position;
  }

  get seq(): number {
    return this.#seq;
  }

  /** The position means nothing in another incarnation of the room. */
  get incarnation(): number {
    return this.#backlog.incarnation;
  }

  /** Whether everything that the room held at the start has been sent. */
  get pastBacklog(): boolean {
    return this.reached(this.#backlog);
  }

  reached({ headSeq, deletedCount }: RoomState): boolean {
    return this.#seq >= headSeq && this.#deletionsSeen >= deletedCount;
  }

  /** The next frame, if there is one. Deletions go before later messages. */
  async next(room: RoomView, frames: Frames, pageSize: number, bytesMax: number): Promise<Draft | undefined> {
    const { state } = room;
    if (this.#deletionsSeen < state.deletedCount) {
      const limit = Math.min(pageSize, Math.ceil(bytesMax / SEQ_BYTES));
      const page = await room.tombstones(this.#tombstonesFrom, limit);
      // A message not yet sent needs no notice: it will go out marked as deleted.
      const deletedSeqs = page.filter(({ seq }) => seq <= this.#seq).map(({ seq }) => BigInt(seq));
      return {
        reply:
          deletedSeqs.length > 0
            ? Frame.encode(SubscribeResponseSchema, { ...about(room), deletedSeqs })
            : undefined,
        advance: () => {
          this.#tombstonesFrom = page.at(-1) ?? this.#tombstonesFrom;
          if (page.length < limit) this.#deletionsSeen = state.deletedCount;
        },
      };
    }
    if (this.#seq >= state.headSeq) return undefined;
    if (this.#seq < state.firstSeq - 1) return this.#trimNotice(room, state.firstSeq - 1);
    const { frame, lastSeq } = await frames.after(room, state, this.#seq, bytesMax);
    return {
      reply: frame,
      advance: () => {
        this.#seq = lastSeq;
      },
    };
  }

  #trimNotice(room: RoomView, throughSeq: number): Draft {
    return {
      reply: Frame.encode(SubscribeResponseSchema, { ...about(room), trimmedThroughSeq: BigInt(throughSeq) }),
      advance: () => {
        this.#seq = throughSeq;
      },
    };
  }
}

function about({ name, state }: RoomView): { room: string; incarnation: bigint } {
  return { room: name, incarnation: BigInt(state.incarnation) };
}
