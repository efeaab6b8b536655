import { expect } from "vitest";
import { message } from "../chat/support.js";
import { startPostgresCluster } from "../support/postgres-cluster.js";
import { test } from "../support/test.js";
import { PATIENT, startReplica, until } from "./support.js";

test("when history goes back, so do badges", async ({ scope }) => {
  const cluster = await startPostgresCluster(scope, { standbys: 1, synchronous: false });
  const [primary, standby] = cluster.servers;
  const { chat } = await startReplica(scope, cluster.url, PATIENT);
  const badge = async () => (await chat.getBadges({ members: ["bob"] })).badges[0];
  await chat.openRoom({ room: "kept", members: ["bob"] });
  await chat.append(message("kept", "kept"));
  const [{ lsn }] = await primary.query("select pg_current_wal_flush_lsn() as lsn");
  await expect
    .poll(() => standby.query("select pg_last_wal_replay_lsn() >= $1 as has", [lsn]))
    .toEqual([{ has: true }]);
  await standby.kill();
  await chat.openRoom({ room: "lost", members: ["bob"] });
  for (const room of ["kept", "lost"]) await chat.append(message(room, "lost"));
  expect(await badge()).toMatchObject({ badge: 3, rooms: 2 });

  await primary.kill();
  await expect(badge()).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  await standby.start();
  await cluster.promote(standby);

  expect(await until("the replica answers", badge)).toMatchObject({ badge: 1, rooms: 1 });
  await chat.append(message("kept", "new"));
  expect(await badge()).toMatchObject({ badge: 2, rooms: 1 });
});
