// What several replicas cost. Delivery is timed over 400 appends, replicas that share rooms have 800 appends in flight
// in all, and an idle replica's CPU leaves out the database's.

import { setTimeout as delay } from "node:timers/promises";
import { bodyOf, cpuMicros, drive, elapsedMs, inScope, median, quantile, roomsOf } from "../measure.js";
import { startDatabase } from "../stores/postgres.js";
import { startReplica } from "../stores/postroom.js";

const ROOMS = roomsOf(1000);
const IN_FLIGHT = 800;
const DELIVERY_LATER_MS_MAX = 10;
const COMMITS_PER_SECOND = 20_000;
const IDLE_CORE_PERCENT_MAX = 10;

async function startReplicas(scope, count) {
  const database = await startDatabase(scope);
  const replicas = await Promise.all(Array.from({ length: count }, () => startReplica(scope, database)));
  await replicas[0].open(ROOMS);
  return replicas;
}

/** Follows a room through `reader`. Gives a probe: the time from the start of an append until it is delivered. */
async function deliveryProbe(writer, reader, room) {
  const events = reader.chat.subscribe({ room, member: "bob" });
  await events.next();
  let arriving = events.next();
  return async (body) => {
    // A pause of random length keeps the appends out of step with a replica's polls.
    await delay(5 + 20 * Math.random());
    const startedMs = performance.now();
    const arrival = arriving.then(({ value }) => ({ value, ms: performance.now() - startedMs }));
    const [{ value, ms }] = await Promise.all([arrival, writer.append(room, body)]);
    if (!body.equals(value.body)) throw new Error("a subscriber got a wrong body");
    arriving = events.next();
    return ms;
  };
}

async function delivery(scope, { calls }) {
  const replicas = await startReplicas(scope, 2);
  const probes = await Promise.all(replicas.map((reader, n) => deliveryProbe(replicas[0], reader, ROOMS[n])));
  const warmUpCount = calls / 50;
  const samples = [[], []];
  for (let n = 0; n < warmUpCount + calls / 5; n++)
    for (const [index, probe] of probes.entries()) samples[index].push(await probe(bodyOf(n)));
  const at = (share) => {
    const [baseline, measured] = samples.map((times) => quantile(times.slice(warmUpCount), share));
    return {
      figure: `on another replica, p${share * 100} ms`,
      measured,
      against: "the same replica",
      baseline,
    };
  };
  const p99 = at(0.99);
  const met = p99.measured <= p99.baseline + DELIVERY_LATER_MS_MAX;
  return [at(0.5), { ...p99, target: `within ${DELIVERY_LATER_MS_MAX} ms`, met }];
}

/** Gives the commits a second that it reached. A room has one append in flight at most, so each is a commit. */
async function commitSteadily(writers, seconds) {
  const everyMs = (1000 * ROOMS.length) / COMMITS_PER_SECOND;
  const startedMs = performance.now();
  const endMs = startedMs + seconds * 1000;
  let count = 0;
  const keepWriting = async (room, index) => {
    const firstMs = startedMs + (everyMs * index) / ROOMS.length;
    for (let dueMs = firstMs; Math.max(dueMs, performance.now()) < endMs; dueMs += everyMs) {
      const earlyMs = Math.floor(dueMs - performance.now());
      if (earlyMs > 0) await delay(earlyMs);
      await writers[index % writers.length].append(room, bodyOf(count++));
    }
  };
  await Promise.all(ROOMS.map(keepWriting));
  return count / ((performance.now() - startedMs) / 1000);
}

/** The idle replica has read every room before, so its caches have them all to keep true. */
async function idleReplica(scope, { seconds }) {
  const [idle, ...writers] = await startReplicas(scope, 3);
  await commitSteadily(writers, seconds / 2);
  await drive({ inFlight: 16, count: ROOMS.length }, (n) => idle.newest(ROOMS[n], 50));
  const corePercentDuring = async (work) => {
    const before = cpuMicros(...idle.children);
    const ms = await elapsedMs(work);
    return (100 * (cpuMicros(...idle.children) - before)) / (ms * 1000);
  };
  let reached;
  const measured = await corePercentDuring(async () => {
    reached = await commitSteadily(writers, 2 * seconds);
  });
  const baseline = await corePercentDuring(() => delay(seconds * 1000));
  // Fewer commits than were asked for must not make the target easier.
  const percentMax = IDLE_CORE_PERCENT_MAX * Math.min(1, reached / COMMITS_PER_SECOND);
  return [
    {
      figure: `% of a core, at ${Math.round(reached).toLocaleString("en")} commits a second`,
      measured,
      against: "no commits",
      baseline,
      target: `under ${percentMax.toFixed(1)}`,
      met: measured < percentMax,
    },
  ];
}

/** Each append to a room goes through another replica than the one before, so no replica has a room to itself. */
async function appendsPerSecond(scope, { rounds, seconds }, replicaCount, roomCount) {
  const replicas = await startReplicas(scope, replicaCount);
  let count = 0;
  const append = () => {
    const [index, lap] = [count % roomCount, Math.floor(count / roomCount)];
    return replicas[(index + lap) % replicaCount].append(ROOMS[index], bodyOf(count++));
  };
  const rates = [];
  for (let round = 0; round <= rounds; round++)
    rates.push((await drive({ inFlight: IN_FLIGHT, seconds: seconds / 2 }, append)).perSecond);
  let stored = 0;
  for await (const { headSeq } of replicas[0].chat.listRooms()) stored += headSeq;
  if (stored !== count) throw new Error(`the rooms hold ${stored} of ${count} messages`);
  return median(rates.slice(1));
}

/** Each count of replicas has a new database, and is alone on the machine. */
function sharing(roomCount, replicaCounts) {
  return async (_scope, plan) => {
    const through = (count) => inScope((scope) => appendsPerSecond(scope, plan, count, roomCount));
    const baseline = await through(1);
    const rows = [];
    for (const count of replicaCounts) {
      const figure = `appends a second through ${count}`;
      rows.push({ figure, measured: await through(count), against: "one replica", baseline });
    }
    return rows;
  };
}

export const replicaCosts = [
  ["append to delivery", delivery],
  ["a replica with no callers", idleReplica],
  ["replicas share 1,000 rooms", sharing(ROOMS.length, [2, 3])],
  ["replicas race in one room", sharing(1, [2])],
].map(([title, run]) => ({ title: `postgres: ${title}`, run }));
