// One quiet caller beside each noisy one, on a new embedded store with the shipped conf. It runs until the neighbour's
// work is done, and for at least 4 s. Every p99 is to be under 250 ms, and the server's own memory under 600 MiB.
//
// The stalled subscribers share 50 connections, and each stalls at its own place in a 20 MB backlog; the run fails if
// one is reset. The inboxes are of one member, and all must catch up. The member list is one page of 1,000.

import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Child } from "../../support/child.js";
import { BODY_BYTES, bodyOf, drive, elapsedMs, ownBytes, quantile, roomsOf } from "../measure.js";
import { startPostroom } from "../stores/postroom.js";

export const P99_MS_MAX = 250;
const OWN_BYTES_MAX = 600 * 2 ** 20;
const CALL_EVERY_MS = 20;
const SIZES = {
  stalled: 5000,
  backlog: 20e6 / BODY_BYTES,
  inboxes: 400,
  rooms: 5000,
  importBytes: 500e6,
  deletes: 30_000,
};

/**
 * Appends and fetches in a room of its own until `until` settles, and follows that room. Calls start by the
 * clock, whether or not earlier ones have been answered, so that a pause counts for as long as it lasts.
 */
export async function quietCaller({ chat, service, open, append }, room, until) {
  await open([room]);
  const samples = { append: [], fetch: [], live: [] };
  const events = chat.subscribe({ room, member: "quiet" }, { ack: "manual" });
  await events.next();
  const calls = [];
  let peakBytes = 0;
  const timer = setInterval(() => {
    peakBytes = Math.max(peakBytes, ownBytes(service.child));
    const time = async (what, work) => samples[what].push(await elapsedMs(work));
    calls.push(
      time("append", () => append(room, bodyOf(calls.length))),
      time("live", () => events.next()),
      time("fetch", () => chat.fetch({ room, limit: 1, newestFirst: true })),
    );
  }, CALL_EVERY_MS);
  await until().finally(() => clearInterval(timer));
  await Promise.all(calls);
  await events.return();
  const p99s = Object.entries(samples).map(([what, all]) => [`${what}P99Ms`, quantile(all, 0.99)]);
  return { ...Object.fromEntries(p99s), ownBytes: peakBytes };
}

async function startNeighbour(scope, kind, address, sizes) {
  const script = fileURLToPath(new URL("neighbour-process.ts", import.meta.url));
  const child = new Child(scope, process.execPath, [
    "--import",
    "tsx",
    script,
    kind,
    address,
    JSON.stringify(sizes),
  ]);
  await child.printed(/ready/);
  return () => {
    child.process.stdin.write("start\n");
    return child.printed(/done/);
  };
}

async function fill({ open, append }, count) {
  await open(["noisy"]);
  await drive({ inFlight: 800, count }, (n) => append("noisy", bodyOf(n)));
}

async function joinRooms({ chat, open }, { rooms: count }) {
  const rooms = roomsOf(count);
  await open(rooms);
  await drive({ inFlight: 100, count }, (n) => chat.joinRoom({ room: rooms[n], member: "member" }));
}

async function deleteMessages(store, { deletes }) {
  const { chat } = store;
  await fill(store, deletes * 2);
  await drive({ inFlight: 100, count: 1000 }, (n) => chat.joinRoom({ room: "noisy", member: `m${n}` }));
  await drive({ inFlight: 200, count: deletes }, (n) =>
    chat.deleteMessage({ room: "noisy", seq: 2 * n + 1 }),
  );
}

async function measure(scope, { seconds, growthDivisor }, kind, prepare) {
  const sizes = Object.fromEntries(
    Object.entries(SIZES).map(([name, size]) => [name, Math.ceil(size / growthDivisor)]),
  );
  const store = await startPostroom(scope);
  const { service } = store;
  await prepare?.(store, sizes);
  const work = kind && (await startNeighbour(scope, kind, service.address, { ...sizes, seconds }));
  await quietCaller(store, "warm", () => delay(500));
  const longestDelayMs = async () => (await service.metric("postroom_event_loop_delay_max_seconds")) * 1000;
  await longestDelayMs();
  let workMs;
  const quiet = await quietCaller(store, "quiet", async () => {
    [workMs] = await Promise.all([work && elapsedMs(work), delay(seconds * 1000)]);
  });
  const slowestMs = Math.max(quiet.appendP99Ms, quiet.fetchP99Ms, quiet.liveP99Ms);
  const met = slowestMs < P99_MS_MAX && quiet.ownBytes < OWN_BYTES_MAX;
  return { ...quiet, workMs, loopDelayMs: await longestDelayMs(), met };
}

export const neighbours = [
  ["nobody"],
  ["5,000 stalled subscribers", "subscribers", (store, { backlog }) => fill(store, backlog)],
  ["400 inboxes of 5,000 rooms, opening at once", "inboxes", joinRooms],
  ["a 500 MB import", "import"],
  ["member lists after 30,000 deletes", "members", deleteMessages],
].map(([neighbour, kind, prepare]) => ({
  title: `noisy neighbour: ${neighbour}`,
  run: async (scope, plan) => ({
    neighbour: kind && plan.growthDivisor > 1 ? `${neighbour} (sizes / ${plan.growthDivisor})` : neighbour,
    ...(await measure(scope, plan, kind, prepare)),
  }),
}));
