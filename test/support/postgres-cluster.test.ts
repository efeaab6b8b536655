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
