import { setTimeout as delay } from "node:timers/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { WatchRequest, WatchResponseSchema } from "@postroom/contracts/board";
import type { Call } from "@postroom/server/rpc/handlers";
import type { SendBudget } from "@postroom/server/rpc/send-budget";
import { isRefusal } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import { type Matcher, matcherOf } from "../model/filter.js";
import type { Post } from "../model/post.js";
import { Quota } from "../model/quota.js";
import type { Roster } from "../model/roster.js";
import type { Session } from "../session/session.js";
import type { Watcher } from "../session/watch-buffer.js";
import { WatchedHistory } from "./landmarks.js";
import { ordinalWithin, wireBytes, wirePost, wireRoster } from "./wire.js";

type Response = MessageInitShape<typeof WatchResponseSchema>;

/** One Watch call. It builds a frame only when the caller has taken the last. */
export class Watch {
  readonly #conf: BoardConf;
  readonly #budget: SendBudget;
  readonly #session: Session;
  readonly #call: Call<typeof WatchResponseSchema>;
  readonly #history: WatchedHistory;
  #matches: Matcher = matcherOf(undefined);
  #rosterSent: { readonly roster: Roster; readonly edition: number } | undefined;

  constructor(conf: BoardConf, budget: SendBudget, session: Session, call: Call<typeof WatchResponseSchema>) {
    this.#conf = conf;
    this.#budget = budget;
    this.#session = session;
    this.#call = call;
    this.#history = new WatchedHistory(session);
  }

  async run({ afterOrdinal, filter, landmark }: WatchRequest): Promise<void> {
    const session = this.#session;
    this.#matches = matcherOf(filter);
    await session.sync();
    while (!this.#canStart(afterOrdinal)) await this.#pause();
    const start = await this.#budget.admit(() => this.#history.begin(afterOrdinal, landmark));
    const { head, view } = session.board;
    const watcher = session.watchBuffer.join(
      afterOrdinal === undefined ? head : ordinalWithin(afterOrdinal, head),
    );
    const wake = (): void => watcher.wake();
    this.#call.signal.addEventListener("abort", wake);
    try {
      await this.#sendStart(afterOrdinal === undefined ? view.posts().filter(this.#matches) : [], start);
      await this.#follow(watcher, session.recordRead ? head : undefined);
    } finally {
      this.#call.signal.removeEventListener("abort", wake);
      session.watchBuffer.leave(watcher);
    }
  }

  /** False while the store is failing and the starting point depends on what it holds. The watch then waits. */
  #canStart(after: bigint | undefined): boolean {
    const { recordRead, problem, board } = this.#session;
    if (after === undefined) return recordRead || board.head > 0;
    return recordRead && (after <= board.head || !problem);
  }

  async #sendStart(held: readonly Post[], start: Response["start"]): Promise<void> {
    await this.#send(() => ({ ...this.#roster(), start }) as Response);
    for (let sent = 0; sent < held.length; ) {
      await this.#send(() => {
        const posts = this.#quota().takeFrom(held, sent, wireBytes);
        sent += posts.length;
        return { posts: posts.map((post) => wirePost(post)) };
      });
    }
  }

  /** Sends frames until the call ends. caught_up follows the ordinal `caughtUpAt`, known once the record is read. */
  async #follow(watcher: Watcher, caughtUpAt: number | undefined): Promise<void> {
    while (!this.#call.signal.aborted) {
      const { board, recordRead } = this.#session;
      const { validThrough } = watcher;
      if (recordRead) caughtUpAt ??= board.head;
      if (this.#history.inDoubt) {
        await this.#budget.admit(() => this.#history.recheck());
      } else if (validThrough !== undefined) {
        watcher.validThrough = undefined;
        if (watcher.position > validThrough) await this.#send(() => gap(validThrough, watcher.position));
      } else if (
        this.#rosterSent?.roster !== board.roster ||
        this.#rosterSent.edition !== board.roster.edition
      ) {
        await this.#send(() => this.#roster());
      } else if (
        watcher.phase === "catching-up" &&
        caughtUpAt !== undefined &&
        watcher.position >= caughtUpAt
      ) {
        watcher.phase = "live";
        await this.#send(() => ({ caughtUp: true }));
      } else if (watcher.position < board.head) {
        await this.#send(() => this.#next(watcher)).catch((error: unknown) => {
          if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
          return this.#pause();
        });
      } else {
        await new Promise<void>((resolve) => {
          watcher.wake = resolve;
        });
      }
    }
  }

  /** Advances the watcher by a page of posts or a gap. Undefined if the filter rejected every post passed. */
  async #next(watcher: Watcher): Promise<Response | undefined> {
    const session = this.#session;
    const { head } = session.board;
    const buffered =
      watcher.phase === "live" || !session.durable ? session.watchBuffer.after(watcher.position) : [];
    const quota = this.#quota();
    const posts: Post[] = [];
    let position = watcher.position;
    let nextOrdinal = head + 1;
    reading: for await (const run of buffered.length > 0 ? [buffered] : session.postsAfter(position)) {
      this.#call.signal.throwIfAborted();
      for (const post of run) {
        nextOrdinal = post.ordinal;
        if (post.ordinal !== position + 1) break reading;
        if (this.#matches(post)) {
          if (!quota.take(wireBytes(post))) break reading;
          posts.push(post);
        }
        this.#history.pass(post);
        position++;
      }
    }
    if (position === watcher.position) {
      watcher.position = Math.max(position, nextOrdinal - 1);
      return watcher.position > position ? gap(position, watcher.position) : undefined;
    }
    watcher.position = position;
    return posts.length > 0 ? { posts: posts.map((post) => wirePost(post)) } : undefined;
  }

  #roster(): Response {
    const { roster } = this.#session.board;
    this.#rosterSent = { roster, edition: roster.edition };
    return { roster: wireRoster(roster), rosterChanged: true };
  }

  async #send(build: () => Response | undefined | Promise<Response | undefined>): Promise<void> {
    const durableOrdinal = (): bigint => BigInt(this.#session.durableOrdinal);
    // No variable holds the frame across the await, so a stalled caller keeps only its encoded bytes alive.
    await this.#budget
      .admit(build)
      .then((frame) => frame && this.#call.send({ ...frame, durableOrdinal: durableOrdinal() } as Response));
  }

  #quota(): Quota {
    return new Quota(this.#conf.page_size_max, this.#conf.page_bytes_max);
  }

  #pause(): Promise<void> {
    return delay(this.#conf.upkeep_ms, undefined, { signal: this.#call.signal });
  }
}

function gap(after: number, through: number): Response {
  return { gap: { fromOrdinal: BigInt(after + 1), toOrdinal: BigInt(through) } };
}
