import { ChatStoreService } from "@postroom/contracts/chat";
import { limitReached } from "@postroom/shared/refusal";
import pLimit, { type LimitFunction } from "p-limit";
import { mayHaveLanded } from "../errors.js";
import { type CallOptions, checkCallOptions } from "../options.js";
import { encode } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { onAbort } from "../transport/on-abort.js";
import type { NewSignal } from "./types.js";

const rpc = ChatStoreService.method;

/** Sends a sender's signals to a room one call after another, which is the only order that the server keeps. */
export class Signaller {
  readonly #connection: Connection;
  readonly #countMax: number;
  readonly #bytesMax: number;
  /** For each room and sender that has unanswered signals. */
  readonly #queues = new Map<string, { readonly inTurn: LimitFunction; count: number }>();
  #count = 0;
  #bytes = 0;

  constructor(connection: Connection, countMax: number, bytesMax: number) {
    this.#connection = connection;
    this.#countMax = countMax;
    this.#bytesMax = bytesMax;
  }

  send(request: NewSignal, options: CallOptions | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const encoded = encode(rpc.signal.input, request);
      if (this.#count >= this.#countMax)
        throw limitReached("pendingSignalsMax", this.#countMax, "too many signals are waiting");
      if (this.#bytes + encoded.length > this.#bytesMax)
        throw limitReached("pendingBytesMax", this.#bytesMax, "too many bytes of signals are waiting");
      if (options !== undefined) checkCallOptions(options);
      options?.signal?.throwIfAborted();
      const lifetime = this.#connection.lifetime(options, this.#connection.settings.timeoutMs);
      // A call that is given up fails at once, and is skipped when its turn comes.
      const unlisten = onAbort(lifetime.signal, () => reject(lifetime.signal.reason));
      const key = `${request.room}\t${request.sender || request.asMember}`;
      const queue = this.#queues.get(key) ?? { inTurn: pLimit(1), count: 0 };
      this.#queues.set(key, queue);
      queue.count++;
      this.#count++;
      this.#bytes += encoded.length;
      queue
        .inTurn(() => this.#connection.exchange(rpc.signal, encoded, lifetime, throwIfMaybeSent))
        .finally(() => {
          unlisten();
          this.#count--;
          this.#bytes -= encoded.length;
          if (--queue.count === 0) this.#queues.delete(key);
        })
        .then(() => resolve(), reject);
    });
  }
}

/** A signal has no key by which the server could tell a retry, so only an attempt that surely failed is repeated. */
function throwIfMaybeSent(error: unknown): void {
  if (mayHaveLanded(error)) throw error;
}
