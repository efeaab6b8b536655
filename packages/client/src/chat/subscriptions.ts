import type { DescMethod } from "@bufbuild/protobuf";
import { invalidField } from "@postroom/shared/refusal";
import { requireKnown } from "../arguments.js";
import type { Connection } from "../transport/connection.js";
import { Acker } from "./acker.js";
import { decodeDelivery } from "./codec.js";
import { Seen } from "./seen.js";
import type { ChatEvent, SubscribeOptions } from "./types.js";

/** Subscribe takes a room, and SubscribeInbox none. */
interface Request {
  readonly member: string;
  readonly room?: string;
}

/** The event loops of one client. */
export class Subscriptions {
  readonly #connection: Connection;
  readonly #ackers = new Set<Acker>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async *events(
    method: DescMethod,
    request: Request,
    options: SubscribeOptions = {},
  ): AsyncGenerator<ChatEvent, void> {
    requireKnown("request", request, Object.keys(method.input.field));
    requireKnown("options", options, ["signal", "timeoutMs", "ack"]);
    const { ack = "auto", ...callOptions } = options;
    if (ack !== "auto" && ack !== "manual") throw invalidField("ack", 'must be "auto" or "manual"');

    const lifetime = this.#connection.lifetime(callOptions);
    const { signal } = lifetime;
    const acker = new Acker(this.#connection, request.member, (error) => lifetime.abort(error));
    const seen = new Seen();
    let caughtUp = false;
    this.#ackers.add(acker);
    try {
      for await (const frame of this.#connection.follow(method, () => resumed(request, seen), lifetime)) {
        const { room, ...delivery } = decodeDelivery(frame);
        // Deletions go first: once a later message is acked, no subscription names them again.
        for (const seq of delivery.deletedSeqs) {
          signal.throwIfAborted();
          if (seen.addDeletion(room, seq)) yield { type: "deleted", room, seq };
        }
        for (const { seq, kind, sender, body, epochMs, deleted } of delivery.messages) {
          signal.throwIfAborted();
          const isNew = seen.advance(room, seq);
          if (isNew && !deleted) yield { type: "message", room, seq, kind, sender, body, epochMs };
          else if (deleted && seen.addDeletion(room, seq)) yield { type: "deleted", room, seq };
          if (isNew && ack === "auto") acker.finished(room, seq);
        }
        if (delivery.caughtUp && !caughtUp) {
          caughtUp = true;
          yield { type: "caught_up" };
        }
      }
    } catch (error) {
      if (!this.#connection.isClosing(error)) throw error;
    } finally {
      lifetime.release();
      await acker.close();
      this.#ackers.delete(acker);
    }
  }

  /** Sends the acks that open loops have earned. */
  async flush(): Promise<void> {
    await Promise.all([...this.#ackers].map((acker) => acker.close()));
  }
}

/** An inbox has no position to give: it resumes from the member's cursors, and repeats are dropped. */
function resumed(request: Request, seen: Seen): object {
  const afterSeq = request.room === undefined ? undefined : seen.lastSeq(request.room);
  return afterSeq === undefined ? request : { ...request, afterSeq };
}
