import { MessageSchema, SubscribeResponseSchema } from "@postroom/contracts/chat";
import { decode } from "@postroom/contracts/codec";
import { Frame } from "@postroom/server/rpc/frame";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import { intactMessages } from "../../read/intact-messages.js";
import type { RoomState } from "../../rules/room-state.js";
import type { RoomView } from "../../storage/room-view.js";

/** About what a cached frame takes in memory beside its bytes. */
const CACHED_BYTES = 512;

export interface MessageFrame {
  /** For Subscribe, SubscribeInbox and Consume, which use the same field numbers. */
  readonly frame: Frame;
  readonly firstSeq: number;
  readonly lastSeq: number;
  readonly lastEpochMs: number;
  /** The size that it was to end at. */
  readonly bytesMax: number;
  /** The frame ends before the head, so later appends would not change it. */
  readonly full: boolean;
}

/** Reads and encodes each frame of messages once for all the readers at the same seq. */
export class MessageFrames {
  readonly #messagesMax: number;
  readonly #made: LRUCache<string, MessageFrame>;
  readonly #making = new Map<
    string,
    { readonly throughSeq: number; readonly frame: Promise<MessageFrame> }
  >();

  constructor(conf: Pick<ChatConf, "cache_bytes_max" | "page_size_max">) {
    this.#messagesMax = conf.page_size_max;
    this.#made = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: ({ frame }) => frame.bytes.length + CACHED_BYTES,
    });
  }

  /**
   * A frame of the messages after `afterSeq`, which ends at `bytesMax` and `throughSeq` or before. Frames are
   * cached by the counts of deletions and erasures, so all that `state` counts shows in the frame. They are cached by the count of
   * joins and leaves too, so none holds a message from after a leave that `state` does not show.
   */
  after(
    room: RoomView,
    state: RoomState,
    afterSeq: number,
    bytesMax: number,
    throughSeq = state.headSeq,
  ): MessageFrame | Promise<MessageFrame> {
    const range = throughSeq < state.headSeq ? `${afterSeq}-${throughSeq}` : afterSeq;
    const key = `${range} ${state.deletedCount} ${state.erasures} ${state.membershipChanges} ${room.name}`;
    const made = this.#made.get(key);
    if (made && made.lastSeq <= throughSeq && (made.full || made.lastSeq >= state.headSeq)) {
      const single = made.lastSeq === made.firstSeq;
      if (single || Math.min(made.bytesMax, made.frame.bytes.length) <= bytesMax) return made;
    }
    const underWay = this.#making.get(key);
    if (underWay && underWay.throughSeq <= throughSeq) return underWay.frame;
    const frame = this.#make(key, room, state, afterSeq + 1, throughSeq, bytesMax);
    this.#making.set(key, { throughSeq, frame });
    return frame;
  }

  async #make(
    key: string,
    room: RoomView,
    { headSeq, headEpochMs }: RoomState,
    firstSeq: number,
    throughSeq: number,
    bytesMax: number,
  ): Promise<MessageFrame> {
    try {
      const { messages, damage } = await intactMessages(
        (toSeq) => room.encodedMessages(firstSeq, toSeq, bytesMax),
        firstSeq,
        Math.min(throughSeq, firstSeq + this.#messagesMax - 1),
      );
      const last = messages.at(-1);
      if (!last) throw damage;
      const lastSeq = firstSeq + messages.length - 1;
      const full = lastSeq < headSeq;
      const lastEpochMs = full ? decode(MessageSchema, last).epochMs : headEpochMs;
      const frame = Frame.encode(SubscribeResponseSchema, { room: room.name, messages });
      const made = { frame, firstSeq, lastSeq, lastEpochMs, bytesMax, full };
      this.#made.set(key, made);
      return made;
    } finally {
      this.#making.delete(key);
    }
  }
}
