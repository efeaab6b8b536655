import assert from "node:assert/strict";
import { Holders } from "./holders.js";

/**
 * What the session must hold. It reads each entry's JSON as the broker stores it, with none of the board's code,
 * and fails the run if the entry breaks a rule.
 */
export class Model {
  /** Every post that was ever stored, by ordinal. `isKept` says that the record still has it. */
  posts = new Map();
  /** The JSON of every other entry that was ever stored. */
  history = [];
  /** By pane id. */
  panes = new Map();
  agents = new Map();
  holders;
  head = 0;
  removals = 0;
  /** Rises with every change to the record. */
  edition = 0;
  #world;
  #setting;
  #newestEvent;

  constructor(world, setting) {
    this.#world = world;
    this.#setting = setting;
    this.holders = new Holders(world, setting);
  }

  get keptPosts() {
    return [...this.posts.values()].filter(({ isKept }) => isKept);
  }

  stored({ seq, value }) {
    const { id, ...entry } = JSON.parse(value);
    this.#world.note("broker", "entry stored", { seq, ...entry, index: entry.index?.pieces });
    this.#change(() => {
      this.holders.stored(entry);
      if (entry.post || entry.omitted) return this.#addPost(entry);
      assert.equal(entry.head, this.head, "an entry has the wrong head");
      this.history.push(entry);
      if (entry.pane) this.panes.set(entry.pane.pane_id, entry.pane);
      if (entry.removed) this.panes.delete(entry.removed);
      if (entry.agent) this.#setAgent(entry.agent);
      if (entry.event) this.#addEvent(entry.event);
    });
  }

  dropped({ key, value }) {
    const { head, post, pane, agent, claim, task, task_set, event } = JSON.parse(value);
    this.#world.note("broker", "entry dropped", key);
    this.#change(() => {
      if (post) this.posts.get(head).isKept = false;
      if (event && event.number === this.#newestEvent) this.#newestEvent = undefined;
      assert.ok(!task && !task_set, "a task was not renewed in time");
      assert.ok(
        this.#setting.dropsBy === "age" || !(pane || agent || claim),
        `${key} was not renewed in time`,
      );
      if (claim) this.holders.claims.delete(claim.key);
    });
  }

  removed() {
    this.#world.note("broker", "session removed");
    this.edition++;
    this.removals++;
    for (const post of this.posts.values()) post.isKept = false;
    this.panes.clear();
    this.agents.clear();
    this.#newestEvent = undefined;
    this.holders = new Holders(this.#world, this.#setting);
  }

  #change(change) {
    this.edition++;
    try {
      change();
    } catch (error) {
      this.#world.fail(error);
    }
  }

  #addPost({ head, post }) {
    assert.equal(head, ++this.head, "a post does not have the next ordinal");
    if (!post) return;
    // Each of a pane's posts has a text of its own.
    const isTwin = (other) =>
      (post.key && other.key === post.key) || (/^#\S+$/.test(post.text) && other.text === post.text);
    assert.equal(this.keptPosts.find(isTwin)?.ordinal, undefined, `post ${head} is stored twice`);
    this.posts.set(head, { ...post, ordinal: head, isKept: true });
  }

  #setAgent(agent) {
    const markBefore = this.agents.get(agent.pane_id)?.read_ordinal ?? 0;
    // An agent that has expired starts again with no mark.
    if (this.#setting.dropsBy !== "age")
      assert.ok(agent.read_ordinal >= markBefore, "a read mark moved back");
    this.agents.set(agent.pane_id, agent);
  }

  #addEvent({ number }) {
    assert.equal(number, (this.#newestEvent ?? number - 1) + 1, "an event does not have the next number");
    this.#newestEvent = number;
  }
}
