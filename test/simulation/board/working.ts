// What a pane does with claims and tasks. Each step holds the answer that it gets against the model.

import assert from "node:assert/strict";
import { sleep } from "./clock.js";
import { WORKERS } from "./posting.js";

const FILES = ["src", "src/a", "src/b", "lib/c", "lib/d", "e", "f", "g"];

function subject({ world: { random } }) {
  return random.chance(0.3) ? { name: random.pick(["deploy", "db"]) } : { files: [random.pick(FILES)] };
}

function anyTaskId({ world, model }) {
  const tasks = [...model.holders.tasks.values()];
  return tasks.length > 0 ? world.random.pick(tasks).id : "none";
}

/** The task is, or once was, as the answer says. */
function checkStored({ model }, { id, threadId, state, paneId }) {
  const isIt = ({ task }) =>
    task && threadId.endsWith(task.key) && task.state === state && task.pane_id === paneId;
  if (state !== "ready" && state !== "waiting")
    assert.ok(model.history.some(isIt), `task ${id} is not stored as ${state}`);
}

async function update(pane, fields) {
  const note = pane.world.random.chance(0.5) ? "a note" : "";
  const task = (await pane.callWithKey("updateTask", { ...fields, note }))?.task;
  if (task) checkStored(pane, task);
}

export const working = {
  async claim(pane) {
    const ttlMs = pane.world.random.pick([0, 300, 2500]);
    const granted = (await pane.call("claim", { ...subject(pane), ttlMs }))?.claim;
    const isIt = ({ claim }) => claim?.pane_id === pane.id && claim.claimed_ms === Number(granted.claimedMs);
    if (granted) assert.ok(pane.model.history.some(isIt), "a claim that was granted is not stored");
  },

  release(pane) {
    const own = [...pane.model.holders.claims.values()].find(({ pane_id }) => pane_id === pane.id);
    return pane.call("release", own ? { name: own.name, files: own.files } : subject(pane));
  },

  async addTasks(pane) {
    const { random } = pane.world;
    const ids = Array.from({ length: random.between(1, 3) }, () => pane.unique().slice(1));
    const tasks = ids.map((id, place) => ({
      id,
      files: random.chance(0.5) ? [random.pick(FILES)] : [],
      dependsOn: ids.slice(0, place).filter(() => random.chance(0.3)),
    }));
    const isIt = ({ task_set }) => task_set?.tasks[0].id === ids[0];
    if (await pane.callWithKey("addTasks", { tasks }))
      assert.ok(pane.model.history.some(isIt), "a plan that was added is not stored");
  },

  async takeTask(pane) {
    const { random } = pane.world;
    const id = random.chance(0.3) ? anyTaskId(pane) : "";
    const request = { id, waitMs: random.pick([0, 0, 400]), unseenMs: random.pick([0, 0, 300]) };
    const task = (await pane.callWithKey("takeTask", request))?.task;
    if (!task) return;
    assert.equal(task.paneId, pane.id);
    checkStored(pane, task);
    pane.world.note(pane.id, "task taken");
    pane.taken.push(task.id);
  },

  finishTask(pane) {
    const { random } = pane.world;
    const state = random.weighted({ done: 5, review: 2, ready: 1, failed: 1 });
    const toPaneId = state === "review" ? random.pick(WORKERS) : "";
    return update(pane, { id: pane.taken.pop() ?? anyTaskId(pane), state, toPaneId });
  },

  steerTask(pane) {
    const { random } = pane.world;
    const state = random.weighted({ active: 3, ready: 2, cancelled: 1 });
    return update(pane, {
      id: anyTaskId(pane),
      state,
      toPaneId: state === "active" ? random.pick(WORKERS) : "",
    });
  },

  /** For longer than a lease. */
  goQuiet: () => sleep(2500),
};
