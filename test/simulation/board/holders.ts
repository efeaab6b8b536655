import assert from "node:assert/strict";

/** The pane that adds every plan. It may take a task from its holder, and takes none itself. */
export const LEAD = "lead";
/** A pane that never lets go of a claim, so each of its claims must last for as long as it was promised. */
export const KEEPER = "keeper";

const within = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const overlap = (paths, others) => paths.some((a) => others.some((b) => within(a, b) || within(b, a)));
const isInForce = (claim) => claim.expires_ms > Date.now();

/** The model's claims and tasks, and the rule that each thing has one holder. */
export class Holders {
  /** Both by key. A task has the fields of its plan and of its newest status. */
  claims = new Map();
  tasks = new Map();
  #world;
  #isAtomic;

  constructor(world, { isAtomic }) {
    this.#world = world;
    this.#isAtomic = isAtomic;
  }

  stored({ post, claim, released, task_set, task, task_removed }) {
    if (/^task-(?!note|offer)/.test(post?.kind)) this.#addNotice(post);
    if (claim) this.#grant(claim);
    if (released) this.#end(released);
    if (task_set) this.#addPlan(task_set);
    if (task) this.#setStatus(task);
    for (const key of task_removed ? this.tasks.keys() : []) {
      if (!key.startsWith(task_removed)) continue;
      assert.match(this.tasks.get(key).state, /done|cancelled/, "an open task was removed");
      this.tasks.delete(key);
    }
  }

  /** A notice is stored before the change that it tells of, so a write that is cut short can part the two. */
  #addNotice({ thread_id }) {
    const [, task] = [...this.tasks].find(([key]) => thread_id.endsWith(key));
    if (task.hasNotice) this.#world.note("broker", "notice whose change did not follow");
    assert.ok(!task.hasNotice || !this.#isAtomic, `a notice about task ${task.id} did not come true`);
    task.hasNotice = true;
  }

  #grant(claim) {
    const before = this.claims.get(claim.key);
    const isOwn = before?.pane_id === claim.pane_id;
    if (!isOwn) this.#end(claim.key);
    const gained = claim.files.filter((file) => !isOwn || !before.files.some((held) => within(file, held)));
    if (isInForce(claim)) this.#checkFree(gained, claim.pane_id);
    this.claims.set(claim.key, claim);
  }

  #end(key) {
    const claim = this.claims.get(key);
    assert.ok(claim?.pane_id !== KEEPER || !isInForce(claim), "a claim was taken from its holder");
    this.claims.delete(key);
  }

  #addPlan({ key, tasks }) {
    for (const [place, fields] of tasks.entries()) {
      const first = { files: [], depends_on: [], state: "ready", pane_id: "", step: 0, ...fields };
      if (!this.tasks.has(`${key}-${place}`)) this.tasks.set(`${key}-${place}`, first);
    }
  }

  #setStatus(status) {
    const before = this.tasks.get(status.key);
    const task = { ...before, ...status };
    if (task.step === before.step) {
      assert.deepEqual(
        [task.state, task.pane_id],
        [before.state, before.pane_id],
        "a renewal changed a task",
      );
    } else {
      assert.equal(task.step, before.step + 1, `a change to task ${task.id} was decided on an old state`);
      assert.notEqual(before.state, "done", "a task that was done has changed");
      if (before.pane_id) this.#checkHandedOn(before, task);
      else if (task.pane_id) this.#checkTaken(task);
      task.hasNotice = false;
    }
    this.tasks.set(status.key, task);
  }

  #checkTaken(task) {
    const others = [...this.tasks.values()];
    const waitsFor = others.filter(({ id, state }) => task.depends_on.includes(id) && state !== "done");
    assert.deepEqual(waitsFor, [], `task ${task.id} was taken too early`);
    this.#checkFree(task.files, task.pane_id);
  }

  #checkHandedOn(before, task) {
    const mayChange = [before.pane_id, LEAD].includes(task.changed_by) || task.state === "cancelled";
    assert.ok(mayChange, `${task.changed_by} took task ${task.id} from ${before.pane_id}`);
    if (task.call !== "") return;
    const hasRunOut = task.note.includes("not seen");
    this.#world.note("broker", hasRunOut ? "task lost as its lease ran out" : "task lost as its holder left");
    assert.ok(!hasRunOut || !isInForce(before), `the lease on task ${task.id} ended early`);
    assert.ok(before.hasNotice, `nobody was told that task ${task.id} was lost`);
  }

  #checkFree(files, paneId) {
    const held = [...[...this.claims.values()].filter(isInForce), ...this.tasks.values()];
    const rival = held.find((other) => ![paneId, ""].includes(other.pane_id) && overlap(files, other.files));
    assert.ok(!rival, `${paneId} was given ${files}, while ${rival?.pane_id} holds ${rival?.files}`);
  }
}
