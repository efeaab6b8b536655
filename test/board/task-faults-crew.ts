import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { Callers } from "../cluster/fault/callers.js";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { persist } from "./task-faults-replicas.js";

const WORKERS = 20;
const UNSEEN_MS = 1500;
const WAIT_MS = 400;
const WORK_MS_MAX = 60;

/** Each task needs up to two earlier ones, and has up to two files or folders, some of them spelled oddly. */
export function randomPlan(seed, size) {
  const random = new Random(seed, "plan");
  const path = () => {
    const folder = `src/part${random.below(12)}`;
    const plain = random.below(8) === 0 ? folder : `${folder}/file${random.below(4)}.ts`;
    return random.pick([plain, plain, `./${plain}`, plain.toUpperCase()]);
  };
  return range(0, size - 1).map((n) => ({
    id: `t${n}`,
    dependsOn: range(1, n === 0 ? 0 : random.below(3)).map(() => `t${random.below(n)}`),
    files: range(1, random.below(3)).map(path),
  }));
}

/**
 * Workers that take, review, hand back and give back tasks, and what each was told. A worker that is killed is
 * replaced by one with a new pane, and a review that it leaves goes to a person.
 */
export class Crew extends Callers {
  /** Each answer that told a pane that it holds a task: {paneId, id, state, sinceMs, sent, answered}. */
  holds = [];
  /** Each UpdateTask: {paneId, id, state, heldSinceMs, isStale, sent}, and unless its caller died, the answer. */
  updates = [];
  /** The posts that each pane has read, by pane. */
  inboxes = new Map();
  workers = [];
  #ticks = 0;

  constructor(scope, seed, replicas) {
    super(scope);
    Object.assign(this, { seed, replicas });
    for (const place of range(0, WORKERS - 1))
      this.repeat(async () => {
        this.workers[place] ??= new Worker(this, place, 1);
        const worker = this.workers[place];
        await worker.step().catch((error) => (worker.isAlive ? Promise.reject(error) : undefined));
        if (!worker.isAlive) this.workers[place] = new Worker(this, place, worker.life + 1);
      }, `worker ${place}`);
    const person = new Worker(this, 0, 0, "human");
    this.repeat(
      () => person.reviewAsPerson().catch((error) => (this.stopping ? undefined : Promise.reject(error))),
      "the person",
    );
  }

  /** Orders the calls of all workers, with no clock. */
  tick() {
    return ++this.#ticks;
  }

  /** A read by someone who is no worker. */
  look(method, request = {}) {
    return persist(this.replicas, this.tick(), method, request);
  }
}

class Worker {
  #crew;
  #random;
  #posts = [];
  #isKilled = false;
  isBusy = false;

  constructor(crew, place, life, paneId = `w${place}.${life}`) {
    this.#crew = crew;
    Object.assign(this, { place, life, paneId });
    this.#random = new Random(crew.seed, this.paneId);
    crew.inboxes.set(this.paneId, this.#posts);
  }

  get isAlive() {
    return !this.#isKilled && !this.#crew.stopping;
  }

  /** A call that is under way still reaches the board, and its answer reaches nobody. */
  kill() {
    this.#isKilled = true;
  }

  async step() {
    await this.#workOnHanded(0);
    const taken = await this.#confirm("takeTask", {
      waitMs: WAIT_MS,
      unseenMs: UNSEEN_MS,
      idempotencyKey: randomUUID(),
    });
    if (taken) await this.#workOn(taken);
  }

  reviewAsPerson() {
    return this.#workOnHanded(WAIT_MS);
  }

  async #workOnHanded(waitMs) {
    for (const id of await this.#handedOver(waitMs)) {
      const held = await this.#confirm("listTasks", { ids: [id] });
      if (held) await this.#workOn(held);
    }
  }

  /** A worker learns of a review or a hand-back only from its inbox, so one that is never told leaves it undone. */
  async #handedOver(waitMs) {
    const { posts } = await this.#call("getInbox", {
      waitMs,
      afterOrdinal: BigInt(this.#posts.at(-1)?.ordinal ?? 0),
    });
    this.#posts.push(...posts);
    return posts
      .filter(({ toPaneId, kind }) => toPaneId === this.paneId && /^task-(review|active)$/.test(kind))
      .map(({ text }) => /t\d+/.exec(text)[0]);
  }

  async #workOn(hold) {
    this.isBusy = true;
    await delay(this.#random.below(WORK_MS_MAX));
    const roll = this.#random.below(100);
    if (hold.state === "review") await this.#update(hold, roll < 35 ? "active" : "done");
    else if (roll < 4) await this.#oversleep(hold);
    else if (roll < 14) await this.#update(hold, "ready");
    else if (roll < 50) await this.#update(hold, "review", { toPaneId: this.#reviewerOf(hold) });
    else await this.#update(hold, "done");
    this.isBusy = false;
  }

  /** Makes no call until the board has taken the task away, and then tries to finish it. */
  async #oversleep(hold) {
    // It would be the busiest of all, and so the first to be killed.
    this.isBusy = false;
    const isMine = async () =>
      (await this.#crew.look("listTasks", { ids: [hold.id] })).tasks[0].paneId === this.paneId;
    while (this.isAlive && (await isMine())) await delay(100);
    await this.#update(hold, "done", {}, true);
  }

  /** One that has worked on the task is passed over, or its stale finish could be a reviewer's good one. */
  #reviewerOf({ id }) {
    const { holds, workers } = this.#crew;
    const hasWorked = ({ paneId }) =>
      holds.some((hold) => hold.id === id && hold.paneId === paneId && hold.state === "active");
    return this.#random.pick(workers.filter((other) => !hasWorked(other))).paneId;
  }

  async #update({ id, state: heldAs, sinceMs }, state, fields = {}, isStale = false) {
    if (!this.isAlive) return;
    const [crew, { paneId }] = [this.#crew, this];
    const update = { paneId, id, state, heldAs, heldSinceMs: sinceMs, isStale, sent: crew.tick() };
    crew.updates.push(update);
    const note = this.#random.pick(["", `A note by ${paneId}`]);
    const answer = await this.#call("updateTask", {
      id,
      state,
      note,
      idempotencyKey: randomUUID(),
      ...fields,
    });
    Object.assign(update, answer, { answered: crew.tick() });
  }

  /** Notes and gives what the answer says that this pane holds, if anything. */
  async #confirm(method, request) {
    const sent = this.#crew.tick();
    const answer = await this.#call(method, request);
    const { id, paneId, state, stateSinceMs } = answer.task ?? answer.tasks?.[0] ?? {};
    if (paneId !== this.paneId) return undefined;
    const hold = { paneId, id, state, sinceMs: stateSinceMs, sent, answered: this.#crew.tick() };
    this.#crew.holds.push(hold);
    return hold;
  }

  /** One call in four goes to the replica that is not the worker's own. */
  async #call(method, request) {
    const first = this.place + Number(this.#random.below(4) === 0);
    const mine = { paneId: this.paneId, ...request };
    const answer =
      this.isAlive && (await persist(this.#crew.replicas, first, method, mine, () => this.isAlive));
    if (!this.isAlive) throw new Error("it has stopped");
    return answer;
  }
}
