import { constants, type ServerHttp2Stream } from "node:http2";
import { Metadata, type ServerInterceptingCallInterface, type StatusObject, status } from "@grpc/grpc-js";
import { limitReached } from "@postroom/shared/refusal";
import { refusalToStatus } from "@postroom/shared/refusal-wire";
import type { ServerConf } from "../rows.js";
import type { Capacity } from "./capacity.js";
import type { Frame } from "./frame.js";
import type { Holder, Holding } from "./memory-pool.js";
import { silenceOf } from "./pings.js";
import { WINDOW_BYTES } from "./requests-arriving.js";
import { roundTrip } from "./round-trip.js";
import type { PendingWrite } from "./unread-frames.js";

/** Ends a call with a status that is no refusal. */
export class CallEnded extends Error {
  readonly code: status;

  constructor(code: status, message: string) {
    super(message);
    this.code = code;
  }
}

const CANCELLED = new CallEnded(status.CANCELLED, "the call has ended");
const DEADLINE_PASSED = new CallEnded(status.DEADLINE_EXCEEDED, "Deadline exceeded");

/** The private parts of a grpc-js call that are used here. */
interface Internals {
  readonly stream: ServerHttp2Stream;
  readonly decoder: { readonly readMessageSize: number; readonly readMessageRemaining: number };
}

interface Waiter<T> {
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/**
 * One call on the wire, read by pulling and written with backpressure.
 *
 * This code reaches past the public API of grpc-js, whose version is pinned for it.
 * grpc-js copies a response for each call and cannot drop a write that a stalled caller holds up, so
 * frames go straight to the HTTP/2 stream. It also gathers a request of any size without asking, so the
 * stream is paused here while a large one waits for memory.
 */
export class WireCall implements Holder {
  readonly #call: ServerInterceptingCallInterface;
  readonly #stream: ServerHttp2Stream;
  readonly #capacity: Capacity;
  readonly #stallMs: number;
  readonly #abort = new AbortController();
  readonly #writes = new Map<PendingWrite, Waiter<void>>();
  /**
   * A copy of the signal's reason. On Node 20, reading thousands of signals is slow enough to hold up
   * fan-out.
   */
  #stopped: Error | undefined;
  #reader: Waiter<Buffer | undefined> | undefined;
  /** When the caller last sent something, while a read waits for it. */
  #awaitedSinceMs = Infinity;
  /** The memory of the large request that is arriving, or was read last. */
  #arriving: Holding | undefined;
  #timer: NodeJS.Timeout | undefined;
  #metadata = new Metadata();
  #headersSent = false;

  constructor(call: ServerInterceptingCallInterface, capacity: Capacity, conf: ServerConf) {
    this.#call = call;
    this.#stream = (call as unknown as Internals).stream;
    this.#capacity = capacity;
    this.#stallMs = conf.stall_ms;
    nameSizeLimit(call, conf.request_bytes_max);
    this.#stream.once("close", () => this.#closed());
    this.#stream.on("data", () => this.#received());
    call.start({
      onReceiveMetadata: (metadata) => {
        this.#metadata = metadata;
      },
      onReceiveMessage: (message: Buffer) => this.#deliver(message),
      onReceiveHalfClose: () => this.#deliver(undefined),
      onCancel: () => this.stop(Date.now() >= Number(call.getDeadline()) ? DEADLINE_PASSED : CANCELLED),
    });
    // grpc-js reports a deadline only after the pending writes, which a stalled caller never takes.
    const remainingMs = Number(call.getDeadline()) - Date.now();
    if (Number.isFinite(remainingMs)) this.#timer = setTimeout(() => this.stop(DEADLINE_PASSED), remainingMs);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get metadata(): Metadata {
    return this.#metadata;
  }

  get stalledSinceMs(): number {
    return Math.min(this.#awaitedSinceMs, this.#writes.keys().next().value?.stalledSinceMs ?? Infinity);
  }

  silentMs(): number {
    return silenceOf(this.#stream.session);
  }

  throwIfStopped(): void {
    if (this.#stopped) throw this.#stopped;
  }

  /** The next request, or undefined after the last. */
  read(): Promise<Buffer | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) throw this.#stopped;
      this.#releaseRequest();
      this.#reader = { resolve, reject };
      this.#awaitedSinceMs = performance.now();
      this.#call.startRead();
    });
  }

  /**
   * Throws unless the requests ended because the caller had sent them all. A lost connection also looks like
   * an end, and Node's clients cancel by sending an end and then a reset. A ping is answered after any such
   * reset, so this waits for one.
   */
  async confirmEnd(): Promise<void> {
    const { session } = this.#stream;
    if (session) await roundTrip(session);
    if (this.#stream.closed || this.#stream.destroyed) this.stop(CANCELLED);
    if (this.#stopped) throw this.#stopped;
  }

  /**
   * After `stop` this still writes the frame, so that work finished during shutdown is answered. It then
   * rejects.
   */
  write(frame: Frame): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#stream.writableEnded || this.#stream.closed || this.#stream.destroyed) {
        this.stop(CANCELLED);
      } else {
        if (!this.#headersSent) this.#call.sendMetadata(new Metadata());
        this.#headersSent = true;
        const write: PendingWrite = { frame, stalledSinceMs: performance.now(), cut: () => this.cut() };
        this.#writes.set(write, { resolve, reject });
        this.#capacity.unread.hold(write);
        this.#stream.write(frame.bytes, () => {
          this.#writes.delete(write);
          this.#capacity.unread.release(write);
          resolve();
        });
      }
      if (this.#stopped) throw this.#stopped;
    });
  }

  /** Tells the handler to give up, and wakes it if it waits to read or write. */
  stop(reason: Error): void {
    if (this.#stopped) return;
    this.#stopped = reason;
    this.#abort.abort(reason);
    this.#releaseRequest();
    this.#reader?.reject(reason);
    for (const waiter of this.#writes.values()) waiter.reject(reason);
  }

  finish(result: Pick<StatusObject, "code" | "details">): void {
    clearTimeout(this.#timer);
    if (!this.#stream.writableEnded) this.#call.sendStatus(result);
    this.stop(CANCELLED);
    if (this.#writes.size > 0) this.#timer = setTimeout(() => this.cut(), this.#stallMs);
  }

  /**
   * Resets the stream, since a status would wait behind the blocked write. Clients see
   * RESOURCE_EXHAUSTED.
   */
  cut(): void {
    this.#stream.close(constants.NGHTTP2_ENHANCE_YOUR_CALM);
    this.stop(new CallEnded(status.RESOURCE_EXHAUSTED, "the caller stalled while its memory was needed"));
    this.#closed();
  }

  #deliver(request: Buffer | undefined): void {
    this.#awaitedSinceMs = Infinity;
    this.#reader?.resolve(request);
    this.#reader = undefined;
  }

  /** Runs after grpc-js has taken a chunk. It has paused the stream if that chunk completed a request. */
  #received(): void {
    if (this.#stopped || this.#stream.isPaused()) return;
    this.#awaitedSinceMs = performance.now();
    const { readMessageSize: bytes, readMessageRemaining } = (this.#call as unknown as Internals).decoder;
    if (this.#arriving || readMessageRemaining === 0 || bytes <= WINDOW_BYTES) return;
    const { arriving } = this.#capacity;
    this.#arriving = { bytes, holder: this };
    if (arriving.pool.fits(bytes, "prompt")) {
      arriving.pool.add(this.#arriving);
      return;
    }
    this.#stream.pause();
    this.#awaitedSinceMs = Infinity;
    arriving.wait(this.#arriving, this.#call.getPeer(), this.signal).then(
      () => {
        this.#awaitedSinceMs = performance.now();
        this.#stream.resume();
      },
      (error: Error) => this.stop(error),
    );
  }

  #releaseRequest(): void {
    if (this.#arriving) this.#capacity.arriving.pool.release(this.#arriving);
    this.#arriving = undefined;
  }

  #closed(): void {
    clearTimeout(this.#timer);
    this.stop(CANCELLED);
    for (const write of this.#writes.keys()) this.#capacity.unread.release(write);
    this.#writes.clear();
  }
}

/** grpc-js refuses an oversized request by itself. This replaces its status with one that names the limit. */
function nameSizeLimit(call: ServerInterceptingCallInterface, limit: number): void {
  const sendStatus = call.sendStatus.bind(call);
  call.sendStatus = (result) =>
    sendStatus(
      result.code === status.RESOURCE_EXHAUSTED && !result.metadata
        ? refusalToStatus(limitReached("request_bytes_max", limit, "the request is too large"))
        : result,
    );
}
