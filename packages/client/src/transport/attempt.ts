import type { DescMethod } from "@bufbuild/protobuf";
import { type Metadata, status } from "@grpc/grpc-js";
import { methodDefinition } from "@postroom/contracts/method";
import { errorOfStatus } from "../errors.js";
import type { Link, WireCall } from "./link.js";
import { onAbort } from "./on-abort.js";
import type { Replica } from "./replica.js";
import { CallSpan } from "./tracing.js";

/**
 * One gRPC call to one replica. A response is taken off the connection only when `read` asks for it,
 * whereas the streams of grpc-js read sixteen ahead.
 */
export class Attempt {
  readonly replica: Replica;
  readonly #link: Link;
  readonly #call: WireCall;
  readonly #span: CallSpan | undefined;
  readonly #undo: Array<() => void>;
  #outcome: "open" | "done" | { readonly error: unknown } = "open";
  #wakeReader: ((frame?: Buffer) => void) | undefined;
  #wakeWriter: (() => void) | undefined;

  constructor(replica: Replica, method: DescMethod, metadata: Metadata, signal: AbortSignal) {
    signal.throwIfAborted();
    this.replica = replica;
    this.#link = replica.link();
    this.#call = this.#link.createCall(methodDefinition(method).path);
    this.#span = CallSpan.start(method);
    this.#span?.addTo(metadata);
    this.#undo = [
      onAbort(signal, () => this.cancel(signal.reason)),
      replica.unlessConnected(this.#link, (error) => this.cancel(error)),
    ];
    this.#call.start(metadata, {
      onReceiveMetadata: () => {},
      onReceiveMessage: (frame: Buffer) => {
        replica.answered = true;
        this.#wakeReader?.(frame);
      },
      onReceiveStatus: (result) => {
        if (!this.open) return;
        this.#settle(
          result.code === status.OK
            ? "done"
            : { error: errorOfStatus(result, replica.address, replica.route) },
        );
        replica.ended(this.#link, false);
      },
    });
  }

  /** The next response, or undefined after the last. One read at a time. */
  async read(): Promise<Buffer | undefined> {
    if (this.#outcome === "open") {
      const frame = await new Promise<Buffer | undefined>((resolve) => {
        this.#wakeReader = resolve;
        this.#call.startRead();
      });
      if (frame) return frame;
    }
    if (typeof this.#outcome === "object") throw this.#outcome.error;
    return undefined;
  }

  /** Resolves once the next write may follow. It never fails: `read` reports how the call ended. */
  write(frame: Uint8Array): Promise<void> {
    return new Promise((resolve) => {
      if (this.#outcome !== "open") return resolve();
      this.#wakeWriter = resolve;
      const message = Buffer.from(frame.buffer, frame.byteOffset, frame.length);
      this.#call.sendMessageWithContext({ callback: () => resolve() }, message);
    });
  }

  get open(): boolean {
    return this.#outcome === "open";
  }

  /** Says that no more requests follow. */
  end(): void {
    if (this.open) this.#call.halfClose();
  }

  /** Gives the call up, if it is still open. `read` then throws `error`. */
  cancel(error?: unknown): void {
    if (!this.open) return;
    this.#settle({ error });
    this.#call.cancelWithStatus(status.CANCELLED, "Cancelled on client");
    this.replica.ended(this.#link, true);
  }

  #settle(outcome: "done" | { readonly error: unknown }): void {
    this.#outcome = outcome;
    this.#span?.end(outcome === "done" ? undefined : outcome.error);
    for (const step of this.#undo) step();
    this.#wakeReader?.();
    this.#wakeWriter?.();
  }
}
