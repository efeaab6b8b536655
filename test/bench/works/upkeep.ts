// What a compaction and a restore cost. The compacted store has 100 rooms of 4 KiB random bodies, of which 90 are
// destroyed, and the slowest of its quiet caller's three p99s is shown. A small room has two members and ten messages.

import { randomBytes } from "node:crypto";
import { postroom } from "../../cli/support.js";
import { bodyOf, diskBytes, drive, elapsedMs, roomsOf, verify } from "../measure.js";
import { BACK_ENDS } from "../stores/postroom.js";
import { P99_MS_MAX, quietCaller } from "./neighbours.js";

const STORED_BYTES = 1e9;
const BODY_BYTES = 4096;
const ROOMS = 100;
const GIVEN_BACK_MIN = 0.8;
const SMALL_ROOMS = 4500;
const SMALL_ROOM_MESSAGES = 10;
const RESTORE_RATIO_MAX = 2;

/** Fills the rooms in turn, so that those which go and those which stay share the store's space. */
async function compaction(scope, { growthDivisor }, start) {
  const store = await start(scope, { rows: { allow_erase: true } });
  const { chat, dir, open, append } = store;
  const rooms = roomsOf(ROOMS);
  const count = Math.ceil(STORED_BYTES / growthDivisor / BODY_BYTES);
  await open(rooms);
  await drive({ inFlight: 800, count }, (n) => append(rooms[n % ROOMS], randomBytes(BODY_BYTES)));
  const doomed = rooms.filter((_, n) => n % 10 > 0);
  const before = diskBytes(dir);
  let workMs;
  const { ownBytes, ...p99s } = await quietCaller(store, "quiet", async () => {
    workMs = await elapsedMs(async () => {
      for (const room of doomed) await chat.destroyRoom({ room });
      await chat.compact();
    });
  });
  const givenBack = (before - diskBytes(dir)) / ((before * doomed.length) / ROOMS);
  const p99Ms = Math.max(...Object.values(p99s));
  return {
    workMs,
    result: `${Math.floor(givenBack * 100)}% of that disk space back; a quiet caller's p99 ${Math.round(p99Ms)} ms`,
    target: `${GIVEN_BACK_MIN * 100}% and ${P99_MS_MAX} ms`,
    met: givenBack >= GIVEN_BACK_MIN && p99Ms < P99_MS_MAX,
  };
}

/** Times the two commands, each from its start to its exit. */
async function restore(scope, { growthDivisor }, start) {
  const [from, to] = [await start(scope), await start(scope)];
  const rooms = roomsOf(SMALL_ROOMS / growthDivisor);
  const open = (n) => from.chat.openRoom({ room: rooms[n], members: [`alice-${n}`, `bob-${n}`] });
  await drive({ inFlight: 100, count: rooms.length }, open);
  const count = rooms.length * SMALL_ROOM_MESSAGES;
  await drive({ inFlight: 800, count }, (n) => from.append(rooms[n % rooms.length], bodyOf(n)));
  const dir = scope.tempDir();
  const timed = (verb, { service }) =>
    elapsedMs(async () => {
      const { stdout, stderr } = await postroom(scope, [
        "chat",
        verb,
        dir,
        "--json",
        "--address",
        service.address,
      ]);
      if (stderr || JSON.parse(stdout).rooms !== rooms.length) throw new Error(`${verb}: ${stdout}${stderr}`);
    });
  const backupMs = await timed("backup", from);
  const workMs = await timed("restore", to);
  const last = { first: rooms.length - 1, step: rooms.length, count };
  verify("the last room", (await to.newest(rooms.at(-1), SMALL_ROOM_MESSAGES)).reverse(), last);
  return {
    workMs,
    result: `${(workMs / backupMs).toFixed(2)}x their backup, of ${(backupMs / 1000).toFixed(1)} s`,
    target: `${RESTORE_RATIO_MAX}x at most`,
    met: workMs <= RESTORE_RATIO_MAX * backupMs,
  };
}

export const upkeep = [
  ["destroy nine tenths of 1 GB, and compact", compaction],
  ["restore 4,500 small rooms", restore],
].flatMap(([work, measure]) =>
  Object.entries(BACK_ENDS).map(([backEnd, start]) => ({
    title: `upkeep: ${work}, ${backEnd}`,
    run: async (scope, plan) => ({
      work: `${work}, ${backEnd}${plan.growthDivisor > 1 ? ` (sizes / ${plan.growthDivisor})` : ""}`,
      ...(await measure(scope, plan, start)),
    }),
  })),
);
