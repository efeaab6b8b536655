import { randomBytes } from "node:crypto";
import { diskBytes, drive, elapsedMs, roomsOf } from "../measure.js";
import { startPostroom } from "../stores/postroom.js";
import { P99_MS_MAX, quietCaller } from "./neighbours.js";

const STORED_BYTES = 1e9;
const BODY_BYTES = 4096;
const ROOMS = 100;
const GIVEN_BACK_MIN = 0.8;

/** Fills the rooms in turn, so that those which go and those which stay share the store's space. */
async function compaction(scope, { growthDivisor }, onJetStream) {
  const store = await startPostroom(scope, { onJetStream, rows: { allow_erase: true } });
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

export const upkeep = [["destroy nine tenths of 1 GB, and compact", compaction]].flatMap(([work, measure]) =>
  ["embedded", "JetStream"].map((backEnd) => ({
    title: `upkeep: ${work}, ${backEnd}`,
    run: async (scope, plan) => ({
      work: `${work}, ${backEnd}${plan.growthDivisor > 1 ? ` (sizes / ${plan.growthDivisor})` : ""}`,
      ...(await measure(scope, plan, backEnd === "JetStream")),
    }),
  })),
);
