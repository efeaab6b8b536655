import assert from "node:assert/strict";
import { sleep } from "./clock.js";
import { OVERSIZED } from "./posting.js";

/** A reader that follows the session from replica to replica, and resumes as board.proto tells it to. */
export class Watcher {
  #name;
  #world;
  #fleet;
  #model;
  /** What it was sent at each ordinal from 1 on: a post's text, or undefined for a gap. */
  #sent = [];
  /** It has been told that all it was sent up to here is stored. */
  #durable = 0;
  /** A replica that lags may take back ordinals up to here, which it never sent. */
  #resumedAfter = 0;
  #isStopped = false;

  constructor(name, { world, fleet, model }) {
    [this.#name, this.#world, this.#fleet, this.#model] = [name, world, fleet, model];
    this.#follow().catch(world.fail);
  }

  /** No frame need say that provisional posts have been stored, so this goes by the model. */
  get isUpToDate() {
    return (
      this.#sent.length >= this.#model.head && this.#sent.every((_, place) => this.#hasStored(place + 1))
    );
  }

  stop() {
    this.#isStopped = true;
  }

  async #follow() {
    while (!this.#isStopped) {
      const replica = this.#fleet.any();
      this.#resumedAfter = this.#durable;
      this.#world.note(this.#name, "watch", { at: replica.name, after: this.#durable });
      const request = { afterOrdinal: BigInt(this.#durable) };
      const { refused } = await replica.call("watch", request, {
        turn: () => sleep(this.#world.random.pick([0, 0, 1, 10])),
        take: (frame) => this.#take(frame),
      });
      this.#sent.length = this.#durable;
      this.#world.note(this.#name, `watch ended: ${refused}`);
      if (refused === "HISTORY_CHANGED") assert.ok(this.#model.removals > 0, "a watch ended for no reason");
      else assert.match(refused, /CRASHED|STORE_UNAVAILABLE/);
      await sleep(100);
    }
  }

  async #take({ posts = [], gap, durableOrdinal }) {
    const ordinals = posts.map(({ ordinal }) => ordinal);
    this.#world.note(this.#name, gap ? "frame with a gap" : "frame", { ordinals, gap, durableOrdinal });
    if (gap) this.#takeGap(Number(gap.fromOrdinal), Number(gap.toOrdinal));
    for (const { ordinal, text } of posts)
      assert.equal(Number(ordinal), this.#sent.push(text), "a watcher was sent a post out of order");
    while (this.#durable < Math.min(Number(durableOrdinal), this.#sent.length))
      this.#checkStored(++this.#durable);
    if (this.#world.random.chance(0.05)) await sleep(this.#world.random.below(800));
  }

  /** A gap either takes back provisional posts, or passes over posts that the record no longer has. */
  #takeGap(from, to) {
    const first = Math.max(from, this.#resumedAfter + 1);
    assert.ok(first > this.#durable, `a gap takes back post ${first}, which was said to be stored`);
    assert.ok(from <= this.#sent.length + 1, "a gap is out of order");
    for (let ordinal = first; ordinal <= to; ordinal++) {
      const isNew = ordinal > this.#sent.length;
      assert.ok(!isNew || !this.#model.posts.get(ordinal)?.isKept, `a gap hides post ${ordinal}`);
      this.#sent[ordinal - 1] = undefined;
    }
  }

  #checkStored(ordinal) {
    assert.ok(ordinal <= this.#model.head, `post ${ordinal} is said to be stored, and is not`);
    assert.ok(this.#hasStored(ordinal), `a watcher has another post ${ordinal} than is stored`);
  }

  /** Whether it was sent the post that is stored at this ordinal, or a gap, or one that is never stored. */
  #hasStored(ordinal) {
    return [this.#model.posts.get(ordinal)?.text, undefined, OVERSIZED].includes(this.#sent[ordinal - 1]);
  }
}
