import "./stand-ins.js";
import assert from "node:assert/strict";
import { checkAgreement, checkPromisesKept } from "./agreement.js";
import { Broker } from "./broker.js";
import { sleep } from "./clock.js";
import { Fleet } from "./fleet.js";
import { KEEPER, LEAD } from "./holders.js";
import { Model } from "./model.js";
import { Pane } from "./pane.js";
import { posting, WORKERS } from "./posting.js";
import { chooseSetting } from "./setting.js";
import { Watcher } from "./watcher.js";
import { working } from "./working.js";
import { World } from "./world.js";

const STEPS = { ...posting, ...working };
const STEPS_PER_PANE = 12;
/** Once the faults stop, the replicas have this long to store what waits and to tell their watchers. */
const RECOVERY_MS = 5000;

/** How often each pane takes each step. */
function habitsOf(paneId, { deletes }) {
  const talk = {
    post: 3,
    burst: 2,
    postUntilDurable: 4,
    postTwiceAtOnce: 2,
    register: 2,
    readInbox: 3,
    listPosts: 2,
  };
  if (paneId === KEEPER) return { ...talk, claim: 8, postOversized: 1, postNextDoor: 2, retainRoster: 1 };
  if (paneId === LEAD) return { ...talk, addTasks: 8, steerTask: 6, deleteSession: deletes ? 2 : 0 };
  return { ...talk, setStatus: 4, claim: 3, release: 2, takeTask: 8, finishTask: 6, goQuiet: 1 };
}

async function work(pane, setting) {
  const { random } = pane.world;
  const habits = habitsOf(pane.id, setting);
  for (let steps = 0; steps < STEPS_PER_PANE; steps++) {
    await sleep(random.pick([0, 5, 50, 500]));
    await STEPS[random.weighted(habits)](pane);
  }
}

async function story(world) {
  const setting = chooseSetting(world.random);
  world.note("world", "run", { ...setting, conf: undefined });
  const model = new Model(world, setting);
  const fleet = new Fleet(world, new Broker(world, setting, model), setting);
  await fleet.fill();
  const watchers = ["watcher-1", "watcher-2"].map((name) => new Watcher(name, { world, fleet, model }));
  const panes = [LEAD, KEEPER, ...WORKERS].map((id) => new Pane(id, { world, fleet, model }));

  let isWorkOver = false;
  const trouble = fleet.makeTrouble(() => isWorkOver);
  await Promise.all(panes.map((pane) => work(pane, setting)));
  isWorkOver = true;
  await trouble;

  const hasRecovered = () =>
    fleet.replicas.every(({ troubledMs }) => troubledMs < Date.now()) &&
    watchers.every((one) => one.isUpToDate);
  for (const endMs = Date.now() + RECOVERY_MS; !hasRecovered(); await sleep(100))
    assert.ok(Date.now() < endMs, "a replica or a watcher has not recovered");
  await fleet.fill(setting.replicaCount + 1);
  await checkAgreement(fleet.replicas, model, setting);
  checkPromisesKept(panes, model);

  for (const watcher of watchers) watcher.stop();
  await Promise.all(fleet.replicas.map((replica) => replica.crash()));
}

/** Runs one seed, and gives its world. With `TRACE=1` it prints all that happened. */
export async function simulate(seed) {
  const world = new World(seed);
  try {
    await world.run(() => story(world));
    return world;
  } catch (cause) {
    const replay = `SEED=${seed} TRACE=1 npx vitest run test/simulation/board`;
    throw new Error(`${cause.message}\nReplay it with: ${replay}`, { cause });
  } finally {
    if (process.env.TRACE) console.log(world.trace.join("\n"));
  }
}
