import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { definition } from "@postroom/chat-store/definition";
import { Compaction } from "@postroom/chat-store/erase/compaction";
import { RoomDraft } from "@postroom/chat-store/rules/draft";
import { destroy } from "@postroom/chat-store/rules/erasure";
import { openStorage } from "@postroom/chat-store/storage/open-storage";
import * as commands from "@postroom/chat-store/write/commands";
import { Departures } from "@postroom/chat-store/write/departures";
import { Records } from "@postroom/chat-store/write/records";
import { Writer } from "@postroom/chat-store/write/writer";
import { configure } from "@postroom/server/configure";
import { Health } from "@postroom/server/health";
import { pino } from "pino";
import { Registry } from "prom-client";
import { afterAll, beforeAll, describe, vi } from "vitest";
import { startPostgres } from "../support/postgres-server.js";
import { repoRoot, Scope } from "../support/scope.js";

const REQUIRED = { room_bytes_cliff: 2 ** 30, room_msgs_cliff: 10 ** 7, body_bytes_max: 2 ** 20 };

export function confOf(scope, rows) {
  const dir = scope.tempDir();
  const file = join(dir, "chatstore.conf");
  const all = { store_root: join(dir, "data"), ...REQUIRED, ...rows };
  writeFileSync(
    file,
    Object.entries(all)
      .map((row) => row.join("|"))
      .join("\n"),
  );
  return configure(definition, file, join(repoRoot, "conf/defaults")).conf;
}

/**
 * Defines the same tests for each back end. `open(scope, rows)` gives an empty store in this process, with a writer
 * on it, its listener's calls, and `reopen`, which gives the same for a new start.
 */
export function onEveryBackEnd(defineTests) {
  describe("embedded", () => defineTests(openEmbedded));
  describe("postgres", () => {
    const shared = new Scope();
    let database;
    let stores = 0;
    beforeAll(async () => {
      database = await startPostgres(shared);
    });
    afterAll(() => shared.close());
    defineTests((scope, rows) => openOn(scope, database, { postgres_schema: `store_${++stores}`, ...rows }));
  });
}

/** With a small journal, so that rooms are read from both it and the tables. */
export function openEmbedded(scope, rows) {
  return opened(scope, confOf(scope, { journal_bytes_max: 20_000, ...rows }));
}

/** A replica on a server that the test has started. */
export function openOn(scope, database, rows) {
  return opened(
    scope,
    confOf(scope, { store: "postgres", postgres_url: database.url, postgres_timeout_ms: 30_000, ...rows }),
  );
}

async function opened(scope, conf) {
  const log = pino({ enabled: false });
  const host = { log, metrics: new Registry(), health: new Health(log) };
  const listener = { isWatching: true, roomChanged: vi.fn(), joined: vi.fn(), missedNews: vi.fn() };
  const storage = await openStorage(conf, host, listener);
  let closed;
  const close = () => {
    closed ??= storage.close();
    return closed;
  };
  scope.defer(close);
  /** The change that `edit` makes to a room in `state`, or to a new room. */
  const change = (room, state, edit = () => {}) => {
    const draft = new RoomDraft(room, state, 1000, conf);
    if (!state) draft.open(opening());
    edit(draft);
    return draft.change();
  };
  const reopen = () => close().then(() => opened(scope, conf));
  return { conf, storage, writer: new Writer(storage, conf, host), listener, change, close, reopen };
}

function opening(members = [], metadata = new Uint8Array()) {
  return { members, metadata, openKey: 0 };
}

export const openRoom = (members, metadata) => commands.open(opening(members, metadata));

export function text(body, more = {}) {
  return {
    kind: 1,
    sender: "alice",
    body: Buffer.from(body),
    key: body,
    silent: false,
    replacesSeq: 0,
    parentSeq: 0,
    reactsToSeq: 0,
    mentions: [],
    ...more,
  };
}

export async function bodiesOf(room, fromSeq, toSeq, bytesMax = Infinity) {
  return (await room.messages(fromSeq, toSeq, bytesMax)).map(({ body }) => `${Buffer.from(body)}`);
}

export async function destroyRoom(storage, name) {
  const room = await storage.room(name);
  const members = (await room.cursorsAfter("", 1000)).map(({ member }) => member);
  const [outcome] = await storage.commit([destroy(name, room.state, members, Date.now())]);
  if (outcome !== "stored") throw new Error(`the destroy of ${name} was not stored`);
}

/** A whole compaction, in a store that has no groups. */
export function compact({ storage, writer, conf }, job = JOB) {
  const departures = new Departures(storage, new Records(storage.records, conf), conf);
  return new Compaction(storage, writer, departures, job, async (markers) => [...markers.keys()]).run();
}

export const JOB = { signal: new AbortController().signal, turn: async () => {}, processed() {} };
