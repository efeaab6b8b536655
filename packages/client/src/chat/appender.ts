import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import { type CallOptions, checkCallOptions, timeoutOf } from "../options.js";
import { Backoff } from "../transport/backoff.js";
import type { Connection } from "../transport/connection.js";
import { CallSpan } from "../transport/tracing.js";
import { AppendQueue, type Limits } from "./append-queue.js";
import { AppendStream } from "./append-stream.js";
import { encodeAppend } from "./encode-append.js";
import { KeyMint } from "./keys.js";
import type { Appended, NewMessage } from "./types.js";

const APPEND = ChatStoreService.method.append;

/** Carries appends over one stream after another, until each has its answer. */
export class Appender {
  readonly #connection: Connection;
  readonly #queue: AppendQueue;
  readonly #keys = new KeyMint();
  /** Small enough that the server works on one frame while the next is being made. */
  readonly #frameLimits: Limits = { appends: 256, bytes: 512 * 1024 };
  #stream: AppendStream | undefined;
  #wakeScheduled = false;

  constructor(connection: Connection, pendingLimits: Limits) {
    this.#connection = connection;
    this.#queue = new AppendQueue(pendingLimits);
  }

  append(message: NewMessage, options: CallOptions | undefined): Promise<Appended> {
    const span = CallSpan.start(APPEND);
    const appended = this.#enqueue(message, options, span);
    return span ? span.endWith(appended) : appended;
  }

  #enqueue(message: NewMessage, options: CallOptions | undefined, span?: CallSpan): Promise<Appended> {
    return new Promise((resolve, reject) => {
      if (options !== undefined) checkCallOptions(options);
      options?.signal?.throwIfAborted();
      const timeoutMs = timeoutOf(options?.timeoutMs, this.#connection.settings.timeoutMs);
      const deadlineMs = performance.now() + timeoutMs;
      const bytes = encodeAppend(message, this.#keys.next(Date.now()), span?.context);
      const { room } = message;
      this.#queue.add(
        {
          room,
          bytes,
          timeoutMs,
          deadlineMs,
          resolve,
          reject,
          unlisten: undefined,
          settled: false,
          refusals: 0,
        },
        options?.signal,
      );
      // The next tick comes after every caller that is ready to run, and before any wait for I/O.
      if (!this.#wakeScheduled) process.nextTick(this.#wake);
      this.#wakeScheduled = true;
    });
  }

  readonly #wake = (): void => {
    this.#wakeScheduled = false;
    void (this.#stream ? this.#stream.send() : this.#run());
  };

  async #run(): Promise<void> {
    const lifetime = this.#connection.lifetime();
    const backoff = new Backoff();
    try {
      while (this.#queue.size > 0) {
        const attempt = this.#connection.attempt(ChatStoreService.method.appendStream, lifetime);
        this.#stream = new AppendStream(attempt, this.#queue, this.#frameLimits);
        try {
          await this.#stream.run();
        } catch (error) {
          if (this.#fitFrames(error)) continue;
          if (this.#stream.progressed) backoff.reset();
          this.#queue.lastFailure = error as Error;
          await this.#connection.recover(error, attempt, lifetime, backoff);
        }
      }
    } catch (error) {
      this.#queue.rejectWhere(() => true, error);
    } finally {
      this.#stream = undefined;
      lifetime.release();
    }
  }

  /** Learns a limit from a server that found a frame too large. False if `error` teaches nothing. */
  #fitFrames(error: unknown): boolean {
    if (!isRefusal(error, "LIMIT_REACHED")) return false;
    const { row } = error.metadata;
    const limit = Number(error.metadata.limit);
    const frame = this.#frameLimits;
    if (row === "frame_appends_max" && limit < frame.appends) {
      frame.appends = limit;
      return true;
    }
    if (row !== "request_bytes_max") return false;
    frame.bytes = Math.min(frame.bytes, limit);
    this.#queue.rejectWhere(({ bytes }) => bytes.length > limit, error);
    return true;
  }
}
