import { expect } from "vitest";
import { filledRoom, follow, message } from "../chat/support.js";
import { healthIs, PATIENT, startReplica } from "../cluster/support.js";
import { startPostgresCluster } from "../support/postgres-cluster.js";
import { test } from "../support/test.js";
import { drain, own, startWorker } from "./support.js";

const bodies = (reader, room) => reader.messages(room).map(({ body }) => body.toString());

test("when history goes back, each stream is told what it must know, and nothing lost is served or kept", async ({
  scope,
}) => {
  const cluster = await startPostgresCluster(scope, { standbys: 1, synchronous: false });
  const [primary, standby] = cluster.servers;
  // The lease outlasts the failover, so that the workers are still connected.
  const replica = await startReplica(scope, cluster.url, { ...PATIENT, group_lease_ms: 600_000 });
  const { chat } = replica;
  for (const room of ["g-appended", "deleted", "kept"]) {
    await filledRoom(chat, room, 2);
    await chat.joinRoom({ room, member: "bob", showHistory: true });
  }
  await drain(chat, own("g"));
  await drain(chat, own("idle"));
  const [{ lsn }] = await primary.query("select pg_current_wal_flush_lsn() as lsn");
  await expect
    .poll(() => standby.query("select pg_last_wal_replay_lsn() >= $1 as has", [lsn]))
    .toEqual([{ has: true }]);
  await standby.kill();

  const subscribe = (room) => follow(chat.subscribe({ room, member: "bob", afterSeq: 0 })).caughtUp();
  const [appended, deleted, kept] = await Promise.all(["g-appended", "deleted", "kept"].map(subscribe));
  const inbox = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
  const [worker, idle] = await Promise.all(
    ["g", "idle"].map((name) => startWorker(chat, own(name)).caughtUp()),
  );
  await chat.append(message("g-appended", "lost"));
  await chat.deleteMessage({ room: "deleted", seq: 1 });
  for (const reader of [appended, inbox, worker]) await expect.poll(() => bodies(reader)).toContain("lost");
  for (const reader of [deleted, inbox]) await expect.poll(reader.deletedSeqs).toEqual([1]);
  await worker.commit();

  await primary.kill();
  await standby.start();
  await cluster.promote(standby);

  const changed = (metadata) => ({ reason: "HISTORY_CHANGED", metadata });
  expect(await appended.ended).toMatchObject(changed({ room: "g-appended", seq: "3", head: "2" }));
  expect(await deleted.ended).toMatchObject(changed({ room: "deleted" }));
  expect(await inbox.ended).toMatchObject({ reason: "HISTORY_CHANGED" });
  expect(await worker.ended).toMatchObject(changed({ group: "g" }));
  for (const reader of [kept, idle])
    expect(await reader.ended).toMatchObject({ reason: "STORE_UNAVAILABLE" });

  await healthIs(replica, "SERVING");
  await chat.append(message("g-appended", "new"));
  expect(await worker.commit()).toEqual({ expired: true });
  const again = await follow(chat.subscribe({ room: "g-appended", member: "bob", afterSeq: 2 })).caughtUp();
  expect(bodies(again)).toEqual(["new"]);
  expect(bodies(await startWorker(chat, own("g")).caughtUp())).toEqual(["new"]);
});

test("a group whose worker was cut off before history went back is told once, on any replica", async ({
  scope,
}) => {
  const cluster = await startPostgresCluster(scope, { standbys: 1, synchronous: false });
  const [primary, standby] = cluster.servers;
  const first = await startReplica(scope, cluster.url);
  await filledRoom(first.chat, "g-room", 1);
  await drain(first.chat, own("g"));
  const [{ lsn }] = await primary.query("select pg_current_wal_flush_lsn() as lsn");
  await expect
    .poll(() => standby.query("select pg_last_wal_replay_lsn() >= $1 as has", [lsn]))
    .toEqual([{ has: true }]);
  await standby.kill();
  const worker = await startWorker(first.chat, own("g")).caughtUp();
  await first.chat.append(message("g-room", "lost"));
  await expect.poll(() => bodies(worker)).toContain("lost");

  await primary.kill();
  expect(await worker.ended).toMatchObject({ reason: "STORE_UNAVAILABLE" });
  await standby.start();
  await cluster.promote(standby);

  const { chat } = await startReplica(scope, cluster.url, PATIENT);
  expect(await startWorker(chat, own("g")).ended).toMatchObject({
    reason: "HISTORY_CHANGED",
    metadata: { group: "g" },
  });
  await chat.append(message("g-room", "new"));
  expect(bodies(await startWorker(chat, own("g")).caughtUp())).toEqual(["new"]);
});
