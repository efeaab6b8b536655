import { bodyOf, cpuMicros, drive, roomsOf, verify } from "../measure.js";
import { startPlainSql } from "../stores/plain-sql.js";
import { databaseCpuMicros, startDatabase } from "../stores/postgres.js";
import { startReplica } from "../stores/postroom.js";
import { firstAcks, memberAcks, newestPages } from "./small-calls.js";

const ROOMS = roomsOf(1000);
const PEER = "one statement";

const appends = (inFlight) => ({
  inFlight,
  prepare: (store) => store.open(ROOMS),
  call: (store, n) => store.append(ROOMS[n % ROOMS.length], bodyOf(n)),
  check: (store, count) =>
    drive({ inFlight: 8, count: ROOMS.length }, async (first) =>
      verify(ROOMS[first], await store.history(ROOMS[first]), { first, step: ROOMS.length, count }),
    ),
});

/** A replica polls the database even with no callers, which would slow its peer. */
async function whileStopped(children, work) {
  for (const child of children) child.signal("SIGSTOP");
  try {
    return await work();
  } finally {
    for (const child of children) child.signal("SIGCONT");
  }
}

/** Ours and the peer share one database, and take turns at it. The first turn of each only warms it up. */
async function takeTurns(scope, { rounds, seconds }, { inFlight, prepare, call, check }, standbys) {
  const database = await startDatabase(scope, standbys);
  const stores = [await startReplica(scope, database), await startPlainSql(scope, database)];
  const [ours, peer] = stores.map((store) => ({ store, count: 0, samples: [] }));
  for (const store of stores) await prepare(store);

  const turn = async (side) => {
    const usedMicros = () => cpuMicros(...side.store.children) + databaseCpuMicros(database);
    const before = usedMicros();
    const next = () => call(side.store, side.count++);
    const { count, ...speed } = await drive({ inFlight, seconds: seconds / 2 }, next);
    side.samples.push({ ...speed, cpuMicros: (usedMicros() - before) / count });
  };
  for (let round = 0; round <= rounds; round++) {
    await turn(ours);
    await whileStopped(ours.store.children, () => turn(peer));
    // Autovacuum would do this at a time of its own, and so change the plans of only some rounds.
    if (round === 0) await database.primary.query("analyze");
  }
  for (const { store, count } of [ours, peer]) await check?.(store, count);
  return [
    ["Postroom", ours.samples.slice(1)],
    [PEER, peer.samples.slice(1)],
  ];
}

/** Each gives the rounds of both contenders. The target is the least ratio of our speed to the peer's. */
export const postgresWorks = [
  ["append, 800 in flight, one server", appends(800), 4],
  ["append, 800 in flight, two standbys", appends(800), 4, 2],
  ["append, 64 in flight", appends(64), 2],
  ["append, 1 in flight", appends(1), 0.4],
  ["ack by members, 64 in flight", memberAcks, 2],
  ["ack by new readers, 64 in flight", firstAcks, 2],
  ["the newest 50, 16 in flight", newestPages, 1],
].map(([title, calls, target, standbys]) => ({
  title: `postgres: ${title}`,
  run: (scope, plan) => takeTurns(scope, plan, calls, standbys),
  targets: { [PEER]: target },
}));
