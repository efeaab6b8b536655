import { setTimeout as delay } from "node:timers/promises";
import type { BoardClient } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { z } from "zod";
import { pageOf } from "../api/handler.js";
import type { WebConf } from "../conf.js";
import { parseJson } from "../problem.js";
import type { Page } from "../protocol/common.js";
import type { Post } from "../protocol/posts.js";
import type { Fleet, Follow, Need, NeedyTask } from "../protocol/stream.js";
import type { Upstream } from "../upstream.js";
import { sizeOf, type Tab } from "./tab.js";

const followRequest: z.ZodType<Follow> = z.object({ session: z.string(), token: z.string() });
/** While the board reports changes, the fleet is read this many times in each `refresh_ms`. */
const BUSY_REFRESHES = 5;

/** Sends a tab the session that it asks for, until the tab or the board goes away. */
export async function follow(tab: Tab, upstream: Upstream<BoardClient>, conf: WebConf): Promise<void> {
  const { session, token } = followRequest.parse(parseJson(await tab.receive()));
  const follower = new Follower(tab, session, conf);
  await upstream.use(
    token,
    (board) => follower.run(board),
    (error) => follower.noteRetry(error),
  );
}

class Follower {
  readonly #tab: Tab;
  readonly #session: string;
  readonly #conf: WebConf;
  readonly #ended = new AbortController();
  /** Aborts the read in progress, if the board says that it cannot read its record. */
  #read = new AbortController();
  #fleetChanged = false;

  constructor(tab: Tab, session: string, conf: WebConf) {
    this.#tab = tab;
    this.#session = session;
    this.#conf = conf;
    tab.gone.addEventListener("abort", () => this.#end(tab.gone.reason));
  }

  async run(board: BoardClient): Promise<void> {
    const conf = this.#conf;
    try {
      this.#tab.gone.throwIfAborted();
      const history = await this.#unlessUnreadable((signal) => this.#sendHistory(board, signal));
      await this.#tab.send({
        type: "start",
        level: (await board.getStats({ session: this.#session }, { signal: this.#ended.signal })).level,
        older: history?.older ?? "unreadable",
        fleet: await this.#readFleet(board),
        limits: {
          postsMax: conf.tab_posts_max,
          bytesMax: conf.tab_bytes_max,
          silenceMs: 2 * conf.refresh_ms + conf.call_timeout_ms,
        },
      });
      await Promise.race([this.#sendPosts(board, history?.newest), this.#sendFleet(board)]);
    } finally {
      this.#end(undefined);
    }
  }

  /**
   * The client would retry in silence. The stream ends instead, so that the tab can say that it is cut off. If only
   * the board's store is failing, just the read in progress is given up.
   */
  noteRetry(error: Error): void {
    if (isRefusal(error, "STORE_UNAVAILABLE")) this.#read.abort(error);
    else this.#end(error);
  }

  #end(reason: unknown): void {
    this.#ended.abort(reason);
    this.#read.abort(reason);
  }

  async #unlessUnreadable<T>(read: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    this.#ended.signal.throwIfAborted();
    this.#read = new AbortController();
    try {
      return await read(this.#read.signal);
    } catch (error) {
      if (isRefusal(error, "STORE_UNAVAILABLE")) return undefined;
      throw error;
    }
  }

  async #sendHistory(
    board: BoardClient,
    signal: AbortSignal,
  ): Promise<{ newest: Post | undefined; older: "some" | "none" }> {
    const { tab_posts_max, tab_bytes_max } = this.#conf;
    const request = { session: this.#session, newestFirst: true, limit: tab_posts_max + 1 };
    let newest: Post | undefined;
    let [count, bytes] = [0, 0];
    for await (const post of board.listPosts(request, { signal })) {
      if (count++ === tab_posts_max || bytes >= tab_bytes_max) return { newest, older: "some" };
      newest ??= post;
      bytes += sizeOf(post);
      await this.#tab.sendPost("history", post);
    }
    return { newest, older: "none" };
  }

  async #sendPosts(board: BoardClient, newest: Post | undefined): Promise<void> {
    const request = { session: this.#session, afterOrdinal: newest?.ordinal, withAgents: true };
    for await (const event of board.watch(request, { signal: this.#ended.signal })) {
      this.#fleetChanged = true;
      if (event.type === "post") await this.#tab.sendPost("posts", event.post);
      if (event.type === "gap") await this.#tab.send({ type: "gap", gap: event });
    }
  }

  /**
   * The fleet is sent even while the board reports no change, since agents fall silent and claims expire with no
   * event. These frames also tell the tab that the stream is alive.
   */
  async #sendFleet(board: BoardClient): Promise<void> {
    for (let ticks = 1; ; ticks++) {
      await delay(this.#conf.refresh_ms / BUSY_REFRESHES);
      this.#ended.signal.throwIfAborted();
      if (!this.#fleetChanged && ticks % BUSY_REFRESHES !== 0) continue;
      this.#fleetChanged = false;
      await this.#tab.send({ type: "fleet", fleet: await this.#readFleet(board) });
    }
  }

  async #readFleet(board: BoardClient): Promise<Fleet | undefined> {
    const session = this.#session;
    const itemsMax = this.#conf.list_items_max;
    const needs = await this.#unlessUnreadable((signal) => this.#readNeeds(board, signal));
    return this.#unlessUnreadable(async (signal) => {
      const [agents, claims, stats] = await Promise.all([
        pageOf(board.listAgents({ session, pageSize: itemsMax }, { signal }), itemsMax),
        pageOf(board.listClaims({ session, pageSize: itemsMax }, { signal }), itemsMax),
        board.getStats({ session }, { signal }),
      ]);
      const cut = agents.more || claims.more;
      const nowMs = agents.items[0]?.nowMs ?? Date.now();

      const held = claims.items.map(({ files: _, ...claim }) => claim);
      return { agents: agents.items, claims: held, cut, needs, stats, nowMs };
    });
  }

  async #readNeeds(board: BoardClient, signal: AbortSignal): Promise<Page<Need>> {
    const { list_items_max, tab_bytes_max } = this.#conf;
    const request = { session: this.#session, pageSize: list_items_max };
    const items: Need[] = [];
    let bytes = 0;
    for await (const { text, task, ...need } of board.listNeeds(request, { signal })) {
      if (items.length === list_items_max || bytes >= tab_bytes_max) return { items, more: true };
      bytes += text.length + (task?.title.length ?? 0);
      items.push({ ...need, task: task && briefOf(task), note: need.question ? "" : text });
    }
    return { items, more: false };
  }
}

function briefOf({ id, title, project, threadId, state, paneId, stateSinceMs }: NeedyTask): NeedyTask {
  return { id, title, project, threadId, state, paneId, stateSinceMs };
}
