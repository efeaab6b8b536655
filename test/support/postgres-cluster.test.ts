import { expect } from "vitest";
import { startPostgresCluster } from "./postgres-cluster.js";
import { test } from "./test.js";

test("a confirmed commit outlives a crash, a promotion and the former primary's return", async ({
  scope,
}) => {
  const cluster = await startPostgresCluster(scope);
  const [former, behind, ahead] = cluster.servers;
  await behind.kill();
  await former.query("create table notes as select 1 as n");
  await former.restart();
  await former.kill();
  await behind.start();

  expect(await cluster.furthestStandby()).toBe(ahead);
  await cluster.promote(ahead);
  await ahead.query("insert into notes values (2)");
  await cluster.rejoin(former);

  expect(cluster.standbys).toEqual([behind, former]);
  for (const server of cluster.servers) {
    await expect.poll(() => server.query("select n from notes order by n")).toEqual([{ n: 1 }, { n: 2 }]);
  }
});

test("a standby is promoted though what it has yet to replay removes rows", async ({ scope }) => {
  // With no delay allowed, a query that is in the way of the replay is cancelled at once.
  const settings = { max_standby_streaming_delay: 0, max_standby_archive_delay: 0 };
  const cluster = await startPostgresCluster(scope, { standbys: 1, settings });
  const [primary, standby] = cluster.servers;
  await standby.query("select pg_wal_replay_pause()");
  await expect
    .poll(() => standby.query("select pg_get_wal_replay_pause_state() as state"))
    .toEqual([{ state: "paused" }]);
  await primary.query("create table notes as select 1 as n");
  await primary.query("update notes set n = 2");
  await primary.query("vacuum notes");
  await primary.query("insert into notes values (3)");
  await primary.kill();

  await cluster.promote(standby);

  expect(await standby.query("select n from notes order by n")).toEqual([{ n: 2 }, { n: 3 }]);
});

test("a commit waits while its only standby is frozen", async ({ scope }) => {
  const { primary, standbys } = await startPostgresCluster(scope, { standbys: 1 });
  standbys[0].freeze();
  const commit = primary.query("create table notes as select 1 as n");
  const waiting = "select from pg_stat_activity where wait_event = 'SyncRep'";
  await expect.poll(() => primary.query(waiting)).toHaveLength(1);

  standbys[0].thaw();
  await commit;
  expect(await primary.query("select n from notes")).toEqual([{ n: 1 }]);
});
