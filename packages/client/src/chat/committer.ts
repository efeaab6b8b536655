import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import type { CallOptions } from "../options.js";
import type { Connection } from "../transport/connection.js";

const BATCH_MS = 200;
/** How long a loop waits for its last commit. What is not committed comes again. */
const LAST_COMMIT_MS = 3000;

/** Whether the store lacks the group though nobody deleted it, so that a restore may bring it back. */
export function isGroupLost(error: unknown): error is Refusal {
  return isRefusal(error, "GROUP_NOT_FOUND") && !error.metadata.deleted;
}

/** Commits what one loop of the feed has got to. */
export class Committer {
  readonly #connection: Connection;
  readonly #group: string;
  readonly #onFailure: (error: unknown) => void;
  #position: Uint8Array | undefined;
  #throughSeq = 0;
  /** How often `finished` has been called. */
  #finished = 0;
  /** The value of `#finished` at the last commit that succeeded, or that `flush` gave up. */
  #sent = 0;
  #timer: NodeJS.Timeout | undefined;
  #batch: AbortController | undefined;

  /** `onFailure` hears of a commit that was refused for good. */
  constructor(connection: Connection, group: string, onFailure: (error: unknown) => void) {
    this.#connection = connection;
    this.#group = group;
    this.#onFailure = onFailure;
  }

  /** The loop has got to a frame's end or, if `throughSeq` is not 0, to one of its messages. */
  reach(position: Uint8Array | undefined, throughSeq: number): void {
    this.#position = position;
    this.#throughSeq = throughSeq;
  }

  /**
   * Schedules a commit of the place that the loop will have reached by then. A commit that moves nothing still tells
   * the server that the worker is busy and not stuck.
   */
  finished(): void {
    this.#finished++;
    this.#timer ??= setTimeout(() => void this.#sendBatch(), BATCH_MS);
  }

  commit(options?: CallOptions): Promise<{ expired: boolean }> {
    return this.#send({ position: this.#position, throughSeq: this.#throughSeq }, options);
  }

  passOver(
    position: Uint8Array | undefined,
    throughSeq: number,
    options?: CallOptions,
  ): Promise<{ expired: boolean }> {
    return this.#send({ position, throughSeq, passOver: true }, options);
  }

  /** Commits what is finished now, or gives up after a short time. Never throws. */
  async flush(timeoutMs = LAST_COMMIT_MS): Promise<void> {
    const finished = this.#finished;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#batch?.abort();
    if (this.#sent === finished) return;
    await this.commit({ timeoutMs }).catch(() => {});
    this.#sent = Math.max(this.#sent, finished);
  }

  async #send(
    fields: { position: Uint8Array | undefined; throughSeq: number; passOver?: true },
    options?: CallOptions,
  ): Promise<{ expired: boolean }> {
    if (!fields.position) return { expired: false };
    const request = { group: this.#group, ...fields };
    return this.#connection
      .unary(ChatStoreService.method.commitPosition, request, options)
      .catch((error: unknown) => {
        if (!isGroupLost(error)) throw error;
        return { expired: true };
      });
  }

  async #sendBatch(): Promise<void> {
    const finished = this.#finished;
    this.#batch = new AbortController();
    const { signal } = this.#batch;
    try {
      await this.commit({ signal, timeoutMs: Infinity });
      if (signal.aborted) return;
      this.#sent = finished;
      this.#timer =
        this.#finished > finished ? setTimeout(() => void this.#sendBatch(), BATCH_MS) : undefined;
    } catch (error) {
      if (!signal.aborted) this.#onFailure(error);
    }
  }
}
