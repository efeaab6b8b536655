import { create, toBinary } from "@bufbuild/protobuf";
import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import type { Frame } from "@postroom/server/rpc/frame";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../conf.js";
import { intactMessages } from "../read/intact-messages.js";
import type { RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import { frameOfMessages } from "../wire/message-frame.js";

/** About what a cached frame takes in memory beside its bytes. */
const ENTRY_BYTES = 512;

export interface MessageFrame {
  readonly frame: Frame;
  readonly lastSeq: number;
  /** The size that it was to end at. */
  readonly bytesMax: number;
  /** The frame ends before the head, so later appends would not change it. */
  readonly full: boolean;
}

/**
 * Encodes each frame of messages once for all the subscribers at the same position. Subscribe
 * and SubscribeInbox use the same field numbers, so they share frames too.
 */
export class Frames {
  readonly #conf: ChatConf;
  readonly #made: LRUCache<string, MessageFrame>;
  readonly #making = new Map<string, Promise<MessageFrame>>();

  constructor(conf: ChatConf) {
    this.#conf = conf;
    this.#made = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: ({ frame }) => frame.bytes.length + ENTRY_BYTES,
    });
  }

  /**
   * A frame of the messages after `afterSeq`, which ends at `bytesMax` or before. Frames are cached by the
   * counts of deletions and erasures too, so all that `state` counts shows in the frame.
   */
  after(
    room: RoomView,
    state: RoomState,
    afterSeq: number,
    bytesMax: number,
  ): MessageFrame | Promise<MessageFrame> {
    const key = `${afterSeq} ${state.deletedCount} ${state.erasures} ${room.name}`;
    const made = this.#made.get(key);
    if (made && (made.full || made.lastSeq >= state.headSeq)) {
      const single = made.lastSeq === afterSeq + 1;
      if (single || Math.min(made.bytesMax, made.frame.bytes.length) <= bytesMax) return made;
    }
    let making = this.#making.get(key);
    if (!making) {
      making = this.#make(key, room, state, afterSeq + 1, bytesMax);
      this.#making.set(key, making);
    }
    return making;
  }

  async #make(
    key: string,
    room: RoomView,
    { headSeq, incarnation }: RoomState,
    fromSeq: number,
    bytesMax: number,
  ): Promise<MessageFrame> {
    try {
      const read = (toSeq: number): Promise<Uint8Array[]> => room.encodedMessages(fromSeq, toSeq, bytesMax);
      const { messages, damage } = await intactMessages(
        read,
        fromSeq,
        Math.min(headSeq, fromSeq + this.#conf.page_size_max - 1),
      );
      if (messages.length === 0) throw damage;
      const about = { room: room.name, incarnation: BigInt(incarnation) };
      const others = toBinary(SubscribeResponseSchema, create(SubscribeResponseSchema, about));
      const lastSeq = fromSeq + messages.length - 1;
      const frame = frameOfMessages(SubscribeResponseSchema.field.messages.number, messages, others);
      const made = { frame, lastSeq, bytesMax, full: lastSeq < headSeq };
      this.#made.set(key, made);
      return made;
    } finally {
      this.#making.delete(key);
    }
  }
}
