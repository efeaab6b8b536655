import { until } from "../../support.js";
import { Callers } from "../callers.js";
import { Random } from "../random.js";
import { oneShotPoster, publisher, retryingPoster, Watcher } from "./actors.js";
import { electionsOf } from "./brokers.js";
import { BoardHistory, entryOf } from "./history.js";

export const BUCKET_STREAM = "KV_postroom-board-default";
export const INTAKE_STREAM = "postroom-board-intake";

/** One for each broker. A publisher stays with its broker, since NATS keeps order only on one path. */
const PUBLISHERS = ["publisher 0", "publisher 1", "publisher 2"];
/** Posts of each kind, gRPC and NATS, that show the board to be working. */
const PROGRESS_POSTS = 12;
/** The board is behind when it has shown none of this many of the latest NATS posts. */
const BEHIND_POSTS = 60;

/** Posters, publishers and watchers of one session on both replicas, and the history of what they see. */
export class BoardWorkload {
  history = new BoardHistory();
  #seed;
  #world;
  #callers;
  /** The step of each publisher. */
  #bursts = [];
  #watchers;
  /** The ids of the posts that a watcher has seen. */
  #shown = new Set();
  /** While the brokers are healthy: {from, elections}, the counts of NATS posts and elections before that. */
  #spell;

  constructor(scope, seed, world) {
    this.#seed = seed;
    this.#world = world;
    this.#callers = new Callers(scope);
  }

  async start() {
    for (const index of [0, 1, 2]) {
      this.#callers.repeat(retryingPoster(this.#setting(`poster ${index}`)));
      this.#callers.repeat(oneShotPoster(this.#setting(`one-shot ${index}`)));
    }
    for (const [index, name] of PUBLISHERS.entries()) {
      const connection = await this.#world.cluster.servers[index].connect({ ignoreClusterUpdates: true });
      this.#bursts.push(publisher(this.#setting(name), connection, () => this.#isBehind()));
    }
    for (const burst of this.#bursts) this.#callers.repeat(burst);
    const onPost = ({ text }) => this.#shown.add(text);
    this.#watchers = [0, 1].map((index) => new Watcher(this.#setting(`watcher ${index}`), onPost));
    for (const watcher of this.#watchers)
      this.#callers.repeat(() => watcher.watch(() => this.#callers.stopping));
  }

  /** Waits until a good many new gRPC posts are durable, and as many new NATS posts have been shown. */
  async progress() {
    const { posts, published } = this.history;
    const [postsFrom, publishedFrom] = [posts.length, published.length];
    const durable = () => posts.slice(postsFrom).filter(({ ordinal }) => ordinal);
    await this.#callers.until("gRPC posts go on", () => durable().length >= PROGRESS_POSTS);
    await this.#callers.until(
      "NATS posts go on",
      () => this.#shownSince(publishedFrom).length >= PROGRESS_POSTS,
    );
  }

  #isBehind() {
    const latest = this.history.published.slice(-BEHIND_POSTS);
    return latest.length === BEHIND_POSTS && !latest.some(({ id }) => this.#shown.has(id));
  }

  /** Call it when the brokers have healed. From its end on, no NATS post may be lost. */
  async beginHealthySpell() {
    if (this.#spell) return;
    const elections = electionsOf(this.#world.cluster, INTAKE_STREAM);
    await this.#allPublishersGetThrough();
    this.#spell = { from: this.history.published.length, elections };
  }

  /**
   * Call it before harming the brokers. It waits until the spell's posts are no longer on their way to them.
   * A loaded machine can cause an election of its own, and the spell then proves nothing.
   */
  async endHealthySpell() {
    const { from, elections } = this.#spell;
    const sent = this.history.published.slice(from);
    this.#spell = undefined;
    await this.#allPublishersGetThrough();
    if (electionsOf(this.#world.cluster, INTAKE_STREAM) > elections) return;
    for (const post of sent) post.healthy = true;
  }

  /** Stops the callers, adds to the history what each replica lists, and has the watchers read to the end. */
  async finish() {
    await this.endHealthySpell();
    await this.#callers.stop();
    await this.#fallQuiet();
    for (const { board } of this.#world.boards) this.history.lists.push(await this.#listOn(board));
    const last = this.history.lists[0].at(-1).ordinal;
    for (const watcher of this.#watchers) {
      await this.#watchUntil("a watcher reaches the end", watcher, () => watcher.settled >= last);
    }
  }

  /** Waits until nothing is left to store. A last burst from each publisher shows that its path is empty. */
  async #fallQuiet() {
    const { published } = this.history;
    await Promise.all(this.#bursts.map((burst) => burst()));
    const lastPosts = PUBLISHERS.map((name) => published.findLast((post) => post.publisher === name));
    const shown = () => lastPosts.every(({ id }) => this.#shown.has(id));
    await this.#watchUntil("the last NATS posts are shown", this.#watchers[0], shown);
    for (const { board } of this.#world.boards) {
      await this.#callers.until(
        "no post waits in memory",
        async () => (await board.getStats()).stats.durable,
      );
    }
  }

  #watchUntil(what, watcher, enough) {
    return this.#callers.until(what, () => enough() || this.#callers.guard(watcher.watch(enough)));
  }

  async #listOn(board) {
    const list = [];
    for (let more = true; more; ) {
      const request = { afterOrdinal: BigInt(list.at(-1)?.ordinal ?? 0), limit: 1000 };
      const page = await until("a page is listed", () => board.listPosts(request));
      list.push(...page.posts.map(entryOf));
      more = page.hasMore;
    }
    return list;
  }

  #allPublishersGetThrough() {
    const from = this.history.published.length;
    const heardFrom = () => new Set(this.#shownSince(from).map((post) => post.publisher));
    return this.#callers.until("every publisher gets through", () => heardFrom().size === PUBLISHERS.length);
  }

  #shownSince(from) {
    return this.history.published.slice(from).filter(({ id }) => this.#shown.has(id));
  }

  #setting(name) {
    const random = new Random(this.#seed, name);
    return { history: this.history, boards: this.#world.boards, callers: this.#callers, random, name };
  }
}
