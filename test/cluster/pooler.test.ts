import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { expect, vi } from "vitest";
import { appendAll, bodiesOf, exportText, follow, importText, keyed, message } from "../chat/support.js";
import { compact } from "../compact/support.js";
import { drain } from "../feed/support.js";
import { Child } from "../support/child.js";
import { serverDir, serverUser } from "../support/postgres-programs.js";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { PATIENT, startLinkedReplica, startReplica, until, urlThrough } from "./support.js";

/** A pgbouncer in transaction mode. It wipes a session after each transaction, so nothing can rely on one by luck. */
async function startPooler(scope, database, more = {}) {
  const [dir, port] = [serverDir(scope), await freePort()];
  const settings = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: dir,
    auth_type: "any",
    pool_mode: "transaction",
    default_pool_size: 3,
    server_reset_query_always: 1,
    server_login_retry: 1,
    ...more,
  };
  const lines = [
    "[databases]",
    `postroom = host=127.0.0.1 port=${database.port} user=postroom`,
    "[pgbouncer]",
    ...Object.entries(settings).map((setting) => setting.join(" = ")),
  ];
  writeFileSync(join(dir, "pgbouncer.ini"), `${lines.join("\n")}\n`);
  // Debian puts it in /usr/sbin, which only root has in its PATH.
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  await new Child(scope, "pgbouncer", ["pgbouncer.ini"], { ...serverUser, cwd: dir, env }).printed(
    /process up/,
  );
  return { port, address: `127.0.0.1:${port}` };
}

test("replicas behind a transaction pooler share rooms, deliver to each other and outlast a crash", async ({
  scope,
}) => {
  const database = await startPostgres(scope, {
    settings: { synchronous_commit: "off", wal_writer_delay: "10s" },
  });
  const url = urlThrough(await startPooler(scope, database), database);
  const start = async () => (await startReplica(scope, url, { ...PATIENT, allow_erase: true })).chat;
  const [here, there] = await Promise.all([start(), start()]);
  const [room, member] = ["lobby", "bob"];
  await here.openRoom({ room, members: [member] });
  const inbox = await follow(there.subscribeInbox({ member })).caughtUp();

  const appends = range(1, 50).map((n) => message(room, `${n}`));
  await Promise.all([here, there].map((chat) => appendAll(chat, appends, 1)));
  await expect.poll(() => inbox.seqs()).toEqual(range(1, 100));
  await there.ack({ room, member, device: "phone", readSeq: 100 });
  expect(await drain(there, { group: "push" })).toHaveLength(100);
  await importText(here, "copy", await exportText(there, room));
  await there.trimRoom({ room: "copy", throughSeq: 50 });
  expect(await compact(here)).toMatchObject({ done: true });
  await here.append(keyed(room, "last"));
  expect(database.log).not.toContain("ERROR");

  await database.restart();
  const bodies = await until("the room is read", () => bodiesOf(there, room));
  expect(bodies.slice(100)).toEqual(["last"]);
  expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
});

test("no call fails when a balancer starts to send a replica's new connections to a pooler", async ({
  scope,
}) => {
  const { database, link, chat } = await startLinkedReplica(scope, PATIENT);
  const pooler = await startPooler(scope, database);
  const forward = link.forward.bind(link);
  link.forward = vi.fn((caller) => forward(caller, pooler.port));

  const fill = async (room) => {
    await chat.openRoom({ room });
    for (const n of range(1, 10)) {
      await chat.append(message(room, `${n}`));
      expect(await bodiesOf(chat, room)).toHaveLength(n);
    }
  };
  await Promise.all(range(1, 20).map((n) => fill(`room ${n}`)));
  expect(link.forward).toHaveBeenCalled();
  expect(database.log).not.toContain("ERROR");
});

test("behind a transaction pooler, signals need a direct address, and no pooled connection listens", async ({
  scope,
}) => {
  const database = await startPostgres(scope);
  const through = async (settings) => urlThrough(await startPooler(scope, database, settings), database);
  const pooled = await through({ server_reset_query_always: 0 });
  const start = async (rows) => (await startReplica(scope, pooled, { ...PATIENT, ...rows })).chat;
  const signal = { room: "lobby", sender: "ann" };

  const refusing = await Promise.all([
    start(),
    start({ postgres_listen_url: await through({ server_round_robin: 1 }) }),
  ]);
  await refusing[0].openRoom({ room: "lobby" });
  for (const chat of refusing)
    await expect(chat.signal(signal)).rejects.toMatchObject({ metadata: { row: "postgres_listen_url" } });
  const pooledClient = new pg.Client(pooled);
  await pooledClient.connect();
  const { rows: channels } = await pooledClient.query("SELECT pg_listening_channels()");
  await pooledClient.end();
  expect(channels).toEqual([]);

  const [direct, inSessions] = await Promise.all([
    start({ postgres_listen_url: database.url }),
    start({ postgres_listen_url: await through({ pool_mode: "session" }) }),
  ]);
  const reader = await follow(inSessions.subscribe({ room: "lobby", member: "bob" })).caughtUp();
  await direct.signal(signal);
  await expect.poll(() => reader.frames.at(-1).signals).toMatchObject([{ sender: "ann" }]);
});
