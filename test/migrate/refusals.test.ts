import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BACK_ENDS, filledRoom, message } from "../chat/support.js";
import { unpackStore } from "../samples/chat-embedded/unpack.js";
import { unpackStreams } from "../samples/chat-jetstream/unpack.js";
import { managerOf, startNats } from "../support/nats-server.js";
import { startPostgres } from "../support/postgres-server.js";
import { freePort, repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import {
  emptyStore,
  filesIn,
  folderStore,
  jetStreamStore,
  migrated,
  postgresStore,
  refused,
  roomsOf,
  serve,
  whileServing,
} from "./support.js";

const sample = (name) => join(repoRoot, "test/samples", name);
const oldFolder = (scope) => ({ store_root: unpackStore(scope, sample("chat-embedded/v2")) });

async function withRoom(scope, store, room = "r") {
  await whileServing(scope, store, ({ chat }) => filledRoom(chat, room, 3));
  return store;
}

async function oldBroker(scope, name = "v1") {
  const broker = await startNats(scope);
  await unpackStreams(broker, sample(`chat-jetstream/${name}`));
  return broker;
}

/** Runs `work` while `write` is called again and again. */
async function whileWriting(write, work) {
  let done = false;
  const result = work().finally(() => {
    done = true;
  });
  while (!done) await write();
  return result;
}

test("a folder is not moved into itself, by any path", async ({ scope }) => {
  const from = oldFolder(scope);
  const link = join(scope.tempDir(), "link");
  symlinkSync(from.store_root, link);
  expect(await refused(scope, from, { store_root: link })).toContain("name the same store");
});

test("a schema on postgres is not moved into itself by any address, but can move to another", async ({
  scope,
}) => {
  const from = await withRoom(scope, await emptyStore(scope, "postgres"));
  const alias = postgresStore(from.postgres_url.replace("127.0.0.1", "localhost"));
  expect(await refused(scope, from, from)).toContain("name the same store");
  expect(await refused(scope, from, alias)).toContain("are the same store");
  expect(await migrated(scope, from, { ...from, postgres_schema: "other" })).toMatchObject({ rooms: 1 });
});

test("a folder that is missing or holds no store is refused, and nothing is created", async ({ scope }) => {
  const [missing, bare, to] = [folderStore(scope), { store_root: scope.tempDir() }, folderStore(scope)];
  for (const from of [missing, bare])
    expect(await refused(scope, from, to)).toContain(`does not exist: the folder ${from.store_root}`);
  expect([missing, to].map(({ store_root }) => existsSync(store_root))).toEqual([false, false]);
  expect(readdirSync(bare.store_root)).toEqual([]);
});

test("a schema on postgres that is missing is refused, and not created", async ({ scope }) => {
  const database = await startPostgres(scope);
  const from = { ...postgresStore(database.url), postgres_schema: "typo" };
  expect(await refused(scope, from, folderStore(scope))).toContain("does not exist: the schema typo");
  expect(await database.query("SELECT 1 FROM pg_namespace WHERE nspname = 'typo'")).toEqual([]);
});

test("a broker with no store is refused, and gets no stream", async ({ scope }) => {
  const broker = await startNats(scope);
  expect(await refused(scope, jetStreamStore(broker.url), folderStore(scope))).toContain(
    "does not exist: JetStream at",
  );
  expect(await (await managerOf(broker)).streams.list().next()).toEqual([]);
});

test("a broker that is away is named", async ({ scope }) => {
  const address = `127.0.0.1:${await freePort()}`;
  const printed = await refused(scope, jetStreamStore(`nats://user:hunter2@${address}`), folderStore(scope));
  expect(printed).toContain(`cannot use the source, JetStream at ${address}`);
  expect(printed).not.toContain("hunter2");
});

test.for(BACK_ENDS)("an empty source on %s is refused", async (kind, { scope }) => {
  const from = await emptyStore(scope, kind);
  await whileServing(scope, from, async () => {});
  expect(await refused(scope, from, folderStore(scope))).toContain("the source is empty");
});

test.for(BACK_ENDS)(
  "a target on %s that holds other data is refused, and keeps it",
  async (kind, { scope }) => {
    const to = await withRoom(scope, await emptyStore(scope, kind));
    expect(await refused(scope, oldFolder(scope), to)).toContain("holds other data");
    expect(await roomsOf(await serve(scope, to))).toMatchObject([{ name: "r", headSeq: 3 }]);
  },
);

test("a target that another source has filled is refused", async ({ scope }) => {
  const to = folderStore(scope);
  await migrated(scope, oldFolder(scope), to);
  expect(await refused(scope, await withRoom(scope, folderStore(scope)), to)).toContain("holds other data");
});

test("a target of an older format is refused, and not upgraded", async ({ scope }) => {
  const to = oldFolder(scope);
  const files = filesIn(to.store_root);
  expect(await refused(scope, oldFolder(scope), to)).toContain("holds other data");
  expect(filesIn(to.store_root)).toEqual(files);
});

test("JetStream is no target", async ({ scope }) => {
  expect(await refused(scope, oldFolder(scope), { store: "jetstream" })).toContain(
    "can only move to embedded or postgres",
  );
});

test("a folder that a server uses is refused", async ({ scope }) => {
  const from = folderStore(scope);
  const { service } = await serve(scope, from);
  expect(await refused(scope, from, folderStore(scope))).toContain(
    `is in use by process ${service.child.pid}`,
  );
});

test("a schema on postgres that is being written is refused before the target is made", async ({ scope }) => {
  const [from, to] = [await emptyStore(scope, "postgres"), folderStore(scope)];
  const { chat } = await serve(scope, from);
  await chat.openRoom({ room: "r" });
  const printed = await whileWriting(
    () => chat.append(message("r", "more")),
    () => refused(scope, from, to),
  );
  expect(printed).toContain("is still being written");
  expect(existsSync(to.store_root)).toBe(false);
});

test("streams that an idle replica probes are refused before the target is made", async ({ scope }) => {
  const [broker, to] = [await oldBroker(scope), folderStore(scope)];
  const stream = (await broker.connect()).jetstream({ timeout: 20_000 });
  const probe = () => stream.publish("postroom.chat.log.probe");
  const printed = await whileWriting(probe, () => refused(scope, jetStreamStore(broker.url), to));
  expect(printed).toContain("is still being written");
  expect(existsSync(to.store_root)).toBe(false);
});

test("a store that has lost the streams of its last shard is refused", async ({ scope }) => {
  const broker = await oldBroker(scope, "v2-shards");
  await (await managerOf(broker)).streams.delete("postroom-chat-log-2");
  expect(await refused(scope, jetStreamStore(broker.url), folderStore(scope))).toContain(
    "postroom-chat-log-2 is gone",
  );
});

test.for([
  ["POSTROOM_CHAT_STORE_STORE_ROOT", "store_root"],
  ["POSTROOM_CHAT_STORE_STORE", "store"],
])("%s cannot redirect a store", async ([variable, row], { scope }) => {
  const [from, to] = [oldFolder(scope), folderStore(scope)];
  const env = { [variable]: row === "store" ? "postgres" : from.store_root };
  expect(await refused(scope, from, to, { env })).toContain(`${variable} names another store than`);
  expect(existsSync(to.store_root)).toBe(false);
});

test("the old conf may have rows that are gone, and take its secret and its broker from variables", async ({
  scope,
}) => {
  const broker = await startNats(scope, { lines: ['authorization { token: "hunter2" }'] });
  await unpackStreams({ connect: () => broker.connect({ token: "hunter2" }) }, sample("chat-jetstream/v1"));
  const from = {
    store: "jetstream",
    shards: 4,
    nats_replicas: 3,
    sweep_percent: 2,
    page_keep_ms: 5,
    stream_bytes_max: 0,
  };
  const env = { POSTROOM_CHAT_STORE_NATS_URL: broker.url, POSTROOM_CHAT_STORE_NATS_TOKEN: "hunter2" };
  expect(await refused(scope, { ...from, shrads: 4 }, folderStore(scope), { env })).toContain(
    "did you mean shards?",
  );
  expect(await migrated(scope, from, folderStore(scope), { env })).toMatchObject({
    from: `JetStream at ${new URL(broker.url).host}`,
    rooms: 1,
  });
});
