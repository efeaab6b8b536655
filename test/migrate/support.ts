import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadNewConf } from "@postroom/chat-store/migrate/confs";
import { openTarget } from "@postroom/chat-store/migrate/stores";
import { ChatStoreService } from "@postroom/contracts/chat";
import pLimit from "p-limit";
import { expect } from "vitest";
import { exportText } from "../chat/support.js";
import { postroom, spawnPostroom } from "../cli/support.js";
import { all, chatClient } from "../client/support.js";
import { healthIs, PATIENT } from "../cluster/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { repoRoot } from "../support/scope.js";
import { startService } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";

/* A store is given here as the conf rows that name it. */

export const folderStore = (scope) => ({ store: "embedded", store_root: join(scope.tempDir(), "data") });
export const postgresStore = (url) => ({ store: "postgres", postgres_url: url, ...PATIENT });
export const jetStreamStore = (url) => ({ store: "jetstream", nats_url: url, nats_timeout_ms: 20_000 });

export async function emptyStore(scope, kind) {
  return kind === "embedded" ? folderStore(scope) : postgresStore((await startPostgres(scope)).url);
}

export function confFile(scope, rows) {
  const dir = scope.tempDir();
  const required = {
    store_root: join(dir, "data"),
    room_bytes_cliff: 2 ** 30,
    room_msgs_cliff: 10 ** 6,
    body_bytes_max: 2 ** 20,
  };
  const lines = Object.entries({ ...required, ...rows }).map((row) => row.join("|"));
  writeFileSync(join(dir, "chatstore.conf"), lines.join("\n"));
  return join(dir, "chatstore.conf");
}

const words = (scope, from, to) => [
  "chat",
  "migrate",
  "--json",
  "--from",
  confFile(scope, from),
  "--to",
  confFile(scope, to),
];

export const migrate = (scope, from, to, options) => postroom(scope, words(scope, from, to), options);
export const spawnMigrate = (scope, from, to) => spawnPostroom(scope, words(scope, from, to));

/** Expects a whole move, and gives its totals. */
export async function migrated(scope, from, to, options) {
  const { code, stdout, stderr } = await migrate(scope, from, to, options);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

/** Expects a refusal, and gives what it printed. */
export async function refused(scope, from, to, options) {
  const { code, stdout, stderr } = await migrate(scope, from, to, options);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  return stderr;
}

/** A server on a store, with a stock client as `chat` and a typed one as `client`. */
export async function serve(scope, store) {
  const service = await startService(scope, "chat-store", store);
  const { address } = service;
  const served = {
    service,
    address,
    chat: stockClient(scope, ChatStoreService, address),
    client: chatClient(scope, { address }),
  };
  await healthIs(served, "SERVING");
  return { ...served, stop: () => service.child.kill("SIGTERM") };
}

/** Runs `work` with a server on a store, and stops it. */
export async function whileServing(scope, store, work) {
  const served = await serve(scope, store);
  const result = await work(served);
  await served.stop();
  return result;
}

/** Runs `work` on the ChatStorage of a store that has no server. */
export async function withStorage(scope, store, work) {
  const storage = await openTarget(
    loadNewConf(confFile(scope, store), join(repoRoot, "conf/defaults")),
    expect.fail,
  );
  return work(storage).finally(() => storage.close());
}

const sha256 = (data) => createHash("sha256").update(data).digest("hex");

/** Every room as ListRooms shows it, with a hash of its plane text. Each must pass its audit. */
export async function roomsOf({ chat, client }, asCompared = (text) => text) {
  return pLimit(16).map(await all(client.listRooms()), async (room) => {
    expect(await chat.auditRoom({ room: room.name })).toEqual({ ok: true, problems: [] });
    return {
      ...room,
      metadata: room.metadata.toString(),
      text: sha256(asCompared(await exportText(chat, room.name))),
    };
  });
}

/** A hash of each file in a folder but for those of its locks. */
export function filesIn(folder) {
  const names = readdirSync(folder).filter((name) => !/^owner|-lock$/.test(name));
  return Object.fromEntries(names.map((name) => [name, sha256(readFileSync(join(folder, name)))]));
}
