import { create, toBinary } from "@bufbuild/protobuf";
import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import type { Frame } from "@postroom/server/rpc/frame";
import type { SendBudget } from "@postroom/server/rpc/send-budget";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../conf.js";
import { intactMessages } from "../read/intact-messages.js";
import { frameOfMessages } from "../read/message-frame.js";
import type { RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

/** About what a cached frame takes in memory beside its bytes. */
const ENTRY_BYTES = 512;

export interface MessageFrame {
  readonly frame: Frame;
  readonly lastSeq: number;
  /** The frame ends before the head, so later appends would not change it. */
  readonly full: boolean;
}

/**
 * Encodes each frame of messages once for all the subscribers at the same position. Subscribe
 * and SubscribeInbox use the same field numbers, so they share frames too.
 */
export class Frames {
  readonly #conf: ChatConf;
  readonly #budget: SendBudget;
  readonly #made: LRUCache<string, MessageFrame>;
  readonly #making = new Map<string, Promise<MessageFrame>>();

  constructor(conf: ChatConf, budget: SendBudget) {
    this.#conf = conf;
    this.#budget = budget;
    this.#made = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: ({ frame }) => frame.bytes.length + ENTRY_BYTES,
    });
  }

  /**
   * A frame of the messages after `afterSeq`. Frames are cached by `state.deletedCount` too, so every
   * deletion that `state` counts shows in the frame.
   */
  after(room: RoomView, state: RoomState, afterSeq: number): MessageFrame | Promise<MessageFrame> {
    const key = `${afterSeq} ${state.deletedCount} ${room.name}`;
    const made = this.#made.get(key);
    if (made && (made.full || made.lastSeq >= state.headSeq)) return made;
    let making = this.#making.get(key);
    if (!making) {
      making = this.#budget.admit(() => this.#make(key, room, state.headSeq, afterSeq + 1));
      this.#making.set(key, making);
    }
    return making;
  }

  async #make(key: string, room: RoomView, headSeq: number, fromSeq: number): Promise<MessageFrame> {
    try {
      const read = (toSeq: number): Promise<Uint8Array[]> =>
        room.encodedMessages(fromSeq, toSeq, this.#conf.page_bytes_max);
      const { messages, damage } = await intactMessages(
        read,
        fromSeq,
        Math.min(headSeq, fromSeq + this.#conf.page_size_max - 1),
      );
      if (messages.length === 0) throw damage;
      const others = toBinary(SubscribeResponseSchema, create(SubscribeResponseSchema, { room: room.name }));
      const lastSeq = fromSeq + messages.length - 1;
      const frame = frameOfMessages(SubscribeResponseSchema.field.messages.number, messages, others);
      const made = { frame, lastSeq, full: lastSeq < headSeq };
      this.#made.set(key, made);
      return made;
    } finally {
      this.#making.delete(key);
    }
  }
}
