import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import pLimit from "p-limit";
import type { WebSocket } from "ws";
import type { WebConf } from "../conf.js";
import type { Post } from "../protocol/posts.js";
import type { Frame } from "../protocol/stream.js";

/** What a post costs beside its text. */
const POST_OVERHEAD_BYTES = 256;

export function sizeOf({ text }: Post): number {
  return text.length + POST_OVERHEAD_BYTES;
}

/**
 * The sending side of one tab's socket. One frame is on its way at a time, until the tab acknowledges it, so a
 * slow tab slows its own watch and nothing piles up here.
 */
export class Tab {
  /** Aborts when the socket closes. */
  readonly gone: AbortSignal;
  readonly #socket: WebSocket;
  readonly #conf: WebConf;
  readonly #turns = pLimit(1);
  /** The posts of a frame that waits for its turn, which later posts may still join. */
  #gathering: { posts: Post[]; bytes: number } | undefined;

  constructor(socket: WebSocket, conf: WebConf) {
    const closed = new AbortController();
    socket.on("close", () => closed.abort()).on("error", () => socket.terminate());
    this.gone = closed.signal;
    this.#socket = socket;
    this.#conf = conf;
  }

  /** The tab's next message. A tab that takes too long is cut off. */
  async receive(): Promise<Buffer> {
    const stalled = setTimeout(() => this.#socket.terminate(), this.#conf.stall_ms);
    try {
      const [message] = await once(this.#socket, "message", { signal: this.gone });
      return message;
    } finally {
      clearTimeout(stalled);
    }
  }

  /** Resolves when the tab has the frame, or is gone. */
  send(frame: Frame): Promise<void> {
    this.#gathering = undefined;
    return this.#inTurn(() => this.#exchange(frame));
  }

  /** Adds a post to the next frame, and waits only if that fills it. */
  async sendPost(type: "history" | "posts", post: Post): Promise<void> {
    const batch = this.#gathering ?? this.#startBatch(type);
    batch.posts.push(post);
    batch.bytes += sizeOf(post);
    if (batch.bytes < this.#conf.frame_bytes_max) return;
    this.#gathering = undefined;
    await this.#inTurn(async () => {});
  }

  close(): void {
    this.#socket.terminate();
  }

  #startBatch(type: "history" | "posts"): { posts: Post[]; bytes: number } {
    const batch = { posts: [], bytes: 0 };
    this.#gathering = batch;
    void this.#inTurn(async () => {
      if (this.#gathering === batch) this.#gathering = undefined;
      await this.#exchange({ type, posts: batch.posts });
      if (type === "posts" && batch.bytes < this.#conf.frame_bytes_max)
        await delay(this.#conf.frame_pause_ms);
    });
    return batch;
  }

  #inTurn(step: () => Promise<void>): Promise<void> {
    return this.#turns(step).catch(() => this.close());
  }

  async #exchange(frame: Frame): Promise<void> {
    this.#socket.send(JSON.stringify(frame));
    await this.receive();
  }
}
