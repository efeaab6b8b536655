import { setTimeout as delay } from "node:timers/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { WatchRequest, WatchResponseSchema } from "@postroom/contracts/board";
import type { Lane } from "@postroom/server/rpc/fair-queue";
import type { Call } from "@postroom/server/rpc/handlers";
import { isRefusal } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import type { Board } from "../model/board.js";
import type { Post } from "../model/post.js";
import { type Matcher, matcherOf } from "../model/posts/filter.js";
import { Quota } from "../model/quota.js";
import type { Roster } from "../model/roster.js";
import { Pace } from "../session/pace.js";
import type { Session } from "../session/session.js";
import type { Watcher } from "../session/watch-buffer.js";
import { WatchedHistory } from "./landmarks.js";
import { matchingPosts } from "./pages.js";
import { checkNotBackfilled, checkNotDeleted } from "./replaced-session.js";
import { ordinalWithin, wireBytes, wirePost, wireRoster } from "./wire.js";

type Response = MessageInitShape<typeof WatchResponseSchema>;

/** A frame may be dropped and built again, so only `advance` moves the watch on. */
interface Step {
  readonly response?: Response | undefined;
  advance?(): void;
}

/** What the list of the posts that a watch starts with takes for each. */
const LISTED_POST_BYTES = 8;

/** One Watch call. It builds a frame only when the caller has taken the last. */
export class Watch {
  readonly #conf: BoardConf;
  readonly #session: Session;
  readonly #call: Call<typeof WatchResponseSchema>;
  readonly #history: WatchedHistory;
  #watcher: Watcher | undefined;
  #matches: Matcher = matcherOf(undefined);
  #rosterSent: { readonly roster: Roster; readonly edition: number } | undefined;
  /** The state of the agents that the caller was last told of. Undefined if it did not ask. */
  #agentsSent: { readonly board?: Board; readonly edition?: number } | undefined;
  #deletions = 0;
  #backfills = 0;

  constructor(conf: BoardConf, session: Session, call: Call<typeof WatchResponseSchema>) {
    this.#conf = conf;
    this.#session = session;
    this.#call = call;
    this.#history = new WatchedHistory(session);
  }

  async run({ afterOrdinal, filter, landmark, withAgents }: WatchRequest): Promise<void> {
    const session = this.#session;
    this.#matches = matcherOf(filter);
    await session.sync();
    while (!this.#canStart(afterOrdinal)) await this.#pause().then(() => session.sync());
    this.#deletions = session.deletions;
    this.#backfills = session.backfills;
    if (withAgents) this.#agentsSent = {};
    const listed = afterOrdinal === undefined ? Math.min(session.board.head, this.#conf.max_posts) : 0;
    const releaseList = await this.#call.hold(listed * LISTED_POST_BYTES);
    const start = await this.#inTurn(() => this.#history.begin(afterOrdinal, landmark));
    const { head } = session.board;
    const watcher = session.watchBuffer.join(
      afterOrdinal === undefined ? head : ordinalWithin(afterOrdinal, head),
    );
    this.#watcher = watcher;
    const wake = (): void => watcher.wake();
    this.#call.signal.addEventListener("abort", wake);
    try {
      await this.#sendStart(
        afterOrdinal === undefined ? session.board.posts.view.ordinals() : new Float64Array(),
        start,
      );
      releaseList();
      await this.#follow(watcher, session.recordRead ? head : undefined);
    } finally {
      this.#call.signal.removeEventListener("abort", wake);
      session.watchBuffer.leave(watcher);
    }
  }

  /** False while the store is failing and the starting point depends on what it holds. The watch then waits. */
  #canStart(after: bigint | undefined): boolean {
    const { recordRead, nothingKnown, problem, board } = this.#session;
    if (after === undefined) return !nothingKnown;
    return recordRead && (after <= board.head || !problem);
  }

  async #sendStart(ordinals: Readonly<Float64Array>, start: Response["start"]): Promise<void> {
    await this.#send("bulk", () => {
      const step = this.#roster();
      return { ...step, response: { ...step.response, start } as Response };
    });
    for (let sent = 0; sent < ordinals.length; ) {
      await this.#sendOrPause("bulk", async (bytesMax) => {
        const part = ordinals.subarray(sent, sent + this.#conf.page_size_max);
        const { posts, stoppedAt } = await matchingPosts(
          this.#session.posts.at(part),
          this.#matches,
          this.#quota(bytesMax),
          this.#call.signal,
        );
        return {
          response: posts.length > 0 ? { posts: posts.map((post) => wirePost(post)) } : undefined,
          advance: () => {
            sent += stoppedAt === undefined ? part.length : part.indexOf(stoppedAt);
          },
        };
      });
    }
  }

  /** Sends frames until the call ends. caught_up follows the ordinal `caughtUpAt`, known once the record is read. */
  async #follow(watcher: Watcher, caughtUpAt: number | undefined): Promise<void> {
    while (!this.#call.signal.aborted) {
      const { board, recordRead } = this.#session;
      const { validThrough } = watcher;
      const lane = watcher.phase === "live" ? "prompt" : "bulk";
      this.#checkSameSession();
      if (recordRead) caughtUpAt ??= board.head;
      if (this.#history.inDoubt) {
        await this.#inTurn(() => this.#history.recheck());
      } else if (validThrough !== undefined) {
        watcher.validThrough = undefined;
        if (watcher.position > validThrough)
          await this.#send(lane, () => ({ response: gap(validThrough, watcher.position) }));
      } else if (
        this.#rosterSent?.roster !== board.roster ||
        this.#rosterSent.edition !== board.roster.edition
      ) {
        await this.#send(lane, () => this.#roster());
      } else if (
        watcher.phase === "catching-up" &&
        caughtUpAt !== undefined &&
        watcher.position >= caughtUpAt
      ) {
        watcher.phase = "live";
        await this.#send(lane, () => ({ response: { caughtUp: true } }));
      } else if (watcher.position < board.head) {
        await this.#sendOrPause(lane, (bytesMax) => this.#next(watcher, bytesMax));
      } else if (this.#agentsChanged()) {
        await this.#send(lane, () => ({ response: {} }));
      } else {
        await new Promise<void>((resolve) => {
          watcher.wake = resolve;
        });
      }
    }
  }

  /** A page of posts or a gap. There is no response if the filter rejected every post passed. */
  async #next(watcher: Watcher, bytesMax: number): Promise<Step> {
    // The board may have been rebuilt while this waited for its turn.
    if (watcher.validThrough !== undefined || this.#history.inDoubt) return {};
    const session = this.#session;
    const { head } = session.board;
    const buffered =
      watcher.phase === "live" || !session.durable ? session.watchBuffer.after(watcher.position) : [];
    const quota = this.#quota(bytesMax);
    const posts: Post[] = [];
    const pace = new Pace();
    const passed: Post[] = [];
    const from = watcher.position;
    let position = from;
    let nextOrdinal = head + 1;
    reading: for await (const run of buffered.length > 0 ? [buffered] : session.posts.after(position)) {
      this.#call.signal.throwIfAborted();
      for (const post of run) {
        if (pace.isDue) await pace.rest();
        nextOrdinal = post.ordinal;
        if (post.ordinal !== position + 1) break reading;
        if (this.#matches(post)) {
          if (!quota.take(wireBytes(post))) break reading;
          posts.push(post);
        }
        passed.push(post);
        position++;
      }
      // A filter that matches little must not keep the turn for the whole record.
      if (position - from >= this.#conf.page_size_max) break;
    }
    const through = position > from ? position : Math.max(from, nextOrdinal - 1);
    const advance = (): void => {
      watcher.position = through;
      for (const post of passed) this.#history.pass(post);
    };
    if (position === from) return { response: through > from ? gap(from, through) : undefined, advance };
    return {
      response: posts.length > 0 ? { posts: posts.map((post) => wirePost(post)) } : undefined,
      advance,
    };
  }

  #checkSameSession(): void {
    checkNotDeleted(this.#session, this.#deletions);
    checkNotBackfilled(this.#session, this.#backfills);
  }

  #agentsChanged(): boolean {
    const { board } = this.#session;
    const sent = this.#agentsSent;
    return sent !== undefined && (sent.board !== board || sent.edition !== board.agentsEdition);
  }

  #roster(): Step {
    const { roster } = this.#session.board;
    const { edition } = roster;
    return {
      response: { roster: wireRoster(roster), rosterChanged: true },
      advance: () => {
        this.#rosterSent = { roster, edition };
      },
    };
  }

  async #send(lane: Lane, build: (bytesMax: number) => Step | Promise<Step>): Promise<void> {
    await this.#call.turn(lane);
    await this.#call.sendNext(lane, async (bytesMax) => {
      const { response, advance } = await build(bytesMax);
      this.#checkSameSession();
      // Until a gap has taken back the posts that a rebuilding displaced, no frame may call their ordinals stored.
      const validThrough = this.#watcher?.validThrough ?? Number.POSITIVE_INFINITY;
      const durableOrdinal = BigInt(Math.min(this.#session.durableOrdinal, validThrough));
      const { board } = this.#session;
      const edition = board.agentsEdition;
      const agentsChanged = response !== undefined && this.#agentsChanged();
      return {
        reply: response && ({ ...response, durableOrdinal, agentsChanged } as Response),
        advance: () => {
          if (agentsChanged) this.#agentsSent = { board, edition };
          advance?.();
        },
      };
    });
  }

  /** While the record cannot be read, it waits a while and sends nothing. */
  #sendOrPause(lane: Lane, build: (bytesMax: number) => Promise<Step>): Promise<void> {
    return this.#send(lane, build).catch((error: unknown) => {
      if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
      return this.#pause();
    });
  }

  /** Runs work that may read a page of the record under the same bounds as the building of a frame. */
  async #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    let result: Result | undefined;
    await this.#send("bulk", async () => {
      result = await work();
      return {};
    });
    return result as Result;
  }

  #quota(bytesMax: number): Quota {
    return new Quota(this.#conf.page_size_max, bytesMax);
  }

  #pause(): Promise<void> {
    return delay(this.#conf.upkeep_ms, undefined, { signal: this.#call.signal });
  }
}

function gap(after: number, through: number): Response {
  return { gap: { fromOrdinal: BigInt(after + 1), toOrdinal: BigInt(through) } };
}
