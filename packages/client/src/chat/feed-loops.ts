import { ChatStoreService } from "@postroom/contracts/chat";
import type { ConsumeResponse } from "@postroom/contracts/plain-chat";
import { invalidField } from "@postroom/shared/refusal";
import { requireKnown, whole } from "../arguments.js";
import { endedEarly } from "../errors.js";
import type { CallOptions } from "../options.js";
import { decode, encode } from "../plain.js";
import { Backoff } from "../transport/backoff.js";
import type { Connection } from "../transport/connection.js";
import { Lifetime } from "../transport/lifetime.js";
import { Committer, isGroupLost } from "./committer.js";
import { deletedEvent, deletedEvents, messageEvent } from "./events.js";
import type { ConsumeOptions, ConsumeRequest, FeedEvent, FeedLoop } from "./feed-types.js";

const { consume } = ChatStoreService.method;
/**
 * How long a loop tries to commit before it reconnects. It is short because only the replica that sent the frames
 * can answer, and that may be dead.
 */
const COMMIT_AFTER_BREAK_MS = 1000;
const RESTORE_WAIT_MS = 3_600_000;
/**
 * From this attempt on, a loop commits before each event of the frame, up to a number of times. An event that kills
 * the process then takes no others back with it.
 */
const CAREFUL_ATTEMPT = 3;
const CAREFUL_COMMITS_MAX = 1000;

/** The event that a loop yielded last. */
interface Latest {
  position: Uint8Array | undefined;
  throughSeq: number;
  attempt: number;
}

/** One client's workers of the feed. */
export class FeedLoops {
  readonly #connection: Connection;
  readonly #committers = new Set<Committer>();
  #stopped = false;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  consume(request: ConsumeRequest, options: ConsumeOptions = {}): FeedLoop {
    const refused = new AbortController();
    const committer = new Committer(this.#connection, request?.group, (error) => refused.abort(error));
    const latest: Latest = { position: undefined, throughSeq: 0, attempt: 1 };
    const loop = Object.assign(this.#events(request, options, committer, latest, refused.signal), {
      commit: committer.commit.bind(committer),
      passOver: (call?: CallOptions) => committer.passOver(latest.position, latest.throughSeq, call),
      attempt: 1,
    });
    return Object.defineProperty(loop, "attempt", { get: () => latest.attempt });
  }

  /** Sends the commits that are due in open loops, and stops the loops, since later events could not be committed. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#committers].map((committer) => committer.flush()));
  }

  async *#events(
    request: ConsumeRequest,
    options: ConsumeOptions,
    committer: Committer,
    latest: Latest,
    refused: AbortSignal,
  ): AsyncGenerator<FeedEvent, void> {
    const requests = [request, { ...request, resume: true }].map((fields) => encode(consume.input, fields));
    requireKnown("options", options, ["signal", "timeoutMs", "commit", "restoreWaitMs"]);
    const { commit = "auto", restoreWaitMs = RESTORE_WAIT_MS, ...callOptions } = options;
    if (commit !== "auto" && commit !== "manual") throw invalidField("commit", 'must be "auto" or "manual"');
    if (restoreWaitMs !== Infinity) whole("restoreWaitMs", restoreWaitMs);

    const auto = commit === "auto";
    const lifetime = this.#connection.lifetime(callOptions);
    // The call stays open until the loop's last commit is done. Ending it hands its rooms to another worker, which
    // would repeat whatever was not yet committed.
    const call = new Lifetime([]);
    const leave = (): Promise<void> => committer.flush().then(() => call.abort(lifetime.signal.reason));
    lifetime.signal.addEventListener("abort", leave);
    refused.addEventListener("abort", () => lifetime.abort(refused.reason));
    this.#committers.add(committer);
    let caughtUp = false;
    let carefulCommits = 0;
    try {
      for await (const frame of this.#frames(requests, restoreWaitMs, committer, lifetime, call)) {
        const delivery = decode(consume.output, frame);
        const position = delivery.position.length > 0 ? delivery.position : undefined;
        const attempt = delivery.attempt || 1;
        const events = eventsOf(delivery);
        if (delivery.caughtUp && !caughtUp) events.push({ type: "caught_up" });
        caughtUp ||= delivery.caughtUp;
        for (const [index, event] of events.entries()) {
          if (auto && attempt >= CAREFUL_ATTEMPT && carefulCommits++ < CAREFUL_COMMITS_MAX)
            await committer.flush();
          lifetime.throwIfOver();
          if (this.#stopped) return;
          // A commit can name a whole frame (0) or one of its messages. Any other event waits for the frame's end.
          const throughSeq = index === events.length - 1 ? 0 : delivery.messages[index]?.seq;
          if (!auto && throughSeq !== undefined) committer.reach(position, throughSeq);
          latest.position = position;
          latest.throughSeq = throughSeq ?? 0;
          latest.attempt = index === 0 || delivery.messages.length === 0 ? attempt : 1;
          yield event;
          if (auto && throughSeq !== undefined) committer.reach(position, throughSeq);
          if (auto) committer.finished();
        }
        committer.reach(position, 0);
        if (auto) committer.finished();
      }
    } catch (error) {
      if (!this.#connection.isClosing(error)) throw error;
    } finally {
      lifetime.release();
      await leave();
      this.#committers.delete(committer);
    }
  }

  /**
   * The frames of one call after another, until `lifetime` is over. The last call stays open until `call` aborts.
   * Once a frame has come, no later call may create the group.
   */
  async *#frames(
    [first, resuming]: readonly Uint8Array[],
    restoreWaitMs: number,
    committer: Committer,
    lifetime: Lifetime,
    call: Lifetime,
  ): AsyncGenerator<Buffer, never> {
    let request = first;
    let lostSinceMs: number | undefined;
    for (const backoff = new Backoff(); ; ) {
      lifetime.throwIfOver();
      const attempt = this.#connection.attempt(consume, call, request);
      try {
        for (let frame = await attempt.read(); frame; frame = await attempt.read()) {
          backoff.reset();
          request = resuming;
          lostSinceMs = undefined;
          yield frame;
          lifetime.throwIfOver();
        }
        throw endedEarly(attempt.replica.address);
      } catch (error) {
        if (request === resuming && isGroupLost(error)) {
          lostSinceMs ??= performance.now();
          if (performance.now() - lostSinceMs >= restoreWaitMs) throw error;
          lifetime.lastFailure = error;
          this.#connection.settings.onRetry?.(error);
          await backoff.pause(lifetime.signal);
        } else await this.#connection.recover(error, attempt, lifetime, backoff);
        attempt.cancel();
        await committer.flush(COMMIT_AFTER_BREAK_MS);
      }
    }
  }
}

/** A frame of the feed holds one kind of event. */
function eventsOf(delivery: ConsumeResponse): FeedEvent[] {
  const { room, messages, deletedSeqs, trimmedThroughSeq, destroyed, rewoundToSeq, damage } = delivery;
  if (destroyed) return [{ type: "destroyed", room }];
  if (rewoundToSeq !== undefined) return [{ type: "rewound", room, toSeq: rewoundToSeq }];
  if (trimmedThroughSeq > 0) return [{ type: "trimmed", room, throughSeq: trimmedThroughSeq }];
  if (damage) return [{ type: "damaged", room, ...damage }];
  if (deletedSeqs.length > 0) return deletedEvents(delivery);
  return messages.map((message) => (message.deleted ? deletedEvent : messageEvent)(room, message));
}
