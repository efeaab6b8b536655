import { expect } from "vitest";
import { bodiesOf, message } from "../chat/support.js";
import { PostgresServer, startPostgres } from "../support/postgres-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { Service } from "../support/service.js";
import { test } from "../support/test.js";
import { createReplica, healthIs, PATIENT, startReplica, until, urlThrough } from "./support.js";

const room = "lobby";
const tablesOf = (database) =>
  database.query("select tablename from pg_tables where schemaname = 'postroom'");

/** What a replica prints as it refuses to start. */
async function refusedStart(scope, url) {
  const child = (await createReplica(scope, url, PATIENT)).spawn();
  await until("the start is refused", () => child.process.exitCode !== null, 30_000);
  if ((await child.exited) !== 1) throw new Error(`the replica ended with ${await child.exited}`);
  return child.stderr;
}

test("replicas that start together on an empty database make one schema, with no superuser", async ({
  scope,
}) => {
  const database = await startPostgres(scope);
  const link = await startProxy(scope, database.port);
  // Processes take unequal times to load, so the link holds them back until all have dialled.
  const replicas = await Promise.all(
    range(1, 4).map(() => createReplica(scope, urlThrough(link, database), PATIENT)),
  );
  let dials = 0;
  const allDialled = new Promise((resolve) => {
    link.beforeRequest = () => (++dials >= replicas.length ? resolve() : allDialled);
  });
  await Promise.all(replicas.map((replica) => replica.start()));

  for (const replica of replicas) await healthIs(replica, "SERVING");
  await replicas[0].chat.openRoom({ room });
  for (const [n, { chat }] of replicas.entries()) await chat.append(message(room, `${n}`));
  expect(await bodiesOf(replicas[0].chat, room)).toEqual(["0", "1", "2", "3"]);
  expect(database.log).not.toContain("ERROR");
  expect(await database.query("select rolsuper from pg_roles where rolname = 'postroom'")).toEqual([
    { rolsuper: false },
  ]);
});

test("a role that owns only its schema can start, and two schemas share nothing", async ({ scope }) => {
  const database = await startPostgres(scope);
  await database.query("create role tenant login; create schema tenant authorization tenant");
  const [own, tenant] = await Promise.all([
    startReplica(scope, database.url, PATIENT),
    startReplica(scope, database.url.replace("postroom@", "tenant@"), {
      ...PATIENT,
      postgres_schema: "tenant",
    }),
  ]);

  for (const { chat } of [own, tenant]) await chat.openRoom({ room });
  await tenant.chat.append(message(room, "private"));

  expect([await bodiesOf(own.chat, room), await bodiesOf(tenant.chat, room)]).toEqual([[], ["private"]]);
});

test("a newer schema stops a running replica from serving, and is refused by name at the start", async ({
  scope,
}) => {
  const database = await startPostgres(scope);
  const replica = await startReplica(scope, database.url, PATIENT);

  await database.query("update postroom.store set format = 'postroom-chat/999'");

  expect(await refusedStart(scope, database.url)).toMatch(/postroom.*format version 999.*upgrade postroom/);
  await replica.child.printed(/format version 999/);
  expect(await replica.chat.health()).toBe("NOT_SERVING");
  await expect(replica.chat.openRoom({ room })).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
});

test("a server with fsync off is refused by name, and is left empty", async ({ scope }) => {
  const database = await startPostgres(scope, { settings: { fsync: "off" } });

  expect(await refusedStart(scope, database.url)).toMatch(/^.*fsync.*off.*\n$/);
  expect(await tablesOf(database)).toEqual([]);
});

test.for(["refuses connections", "drops each connection"])(
  "a replica that starts while the database's address %s comes up unaided",
  async (trouble, { scope }) => {
    const database = await PostgresServer.create(scope);
    const door = trouble === "refuses connections" ? database : await startProxy(scope, database.port);
    const replica = await createReplica(scope, urlThrough(door, database), PATIENT);
    await replica.start();
    expect(await replica.chat.health()).toBe("NOT_SERVING");
    await expect(replica.chat.openRoom({ room })).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });

    await database.start();
    await healthIs(replica, "SERVING");
    expect((await replica.chat.openRoom({ room })).room).toMatchObject({ name: room });
  },
);

test("store|jetstream stops the start, and prints the command that moves the data", async ({ scope }) => {
  // The rows of a conf that the last release ran with.
  const rows = {
    store: "jetstream",
    nats_url: `nats://127.0.0.1:${await freePort()}`,
    nats_replicas: 3,
    shards: 2,
  };
  const child = (await Service.create(scope, "chat-store", rows)).spawn();

  expect(await child.exited).toBe(1);
  expect(child.stderr).toMatch(/postroom chat migrate --from \S+ --to \S+/);
});
