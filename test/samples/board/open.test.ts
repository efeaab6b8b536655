import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { LMDB_FORMAT } from "@postroom/board/record/embedded/store";
import { KV_FORMAT } from "@postroom/board/record/jetstream/layout";
import { MsgHdrsImpl } from "nats";
import { expect } from "vitest";
import { editEmbedded } from "../../board/spoil.js";
import { startBoard, startBoardOn } from "../../board/support.js";
import { boardClient } from "../../client/support.js";
import { startNats } from "../../support/nats-server.js";
import { range } from "../../support/range.js";
import { repoRoot } from "../../support/scope.js";
import { Service } from "../../support/service.js";
import { test } from "../../support/test.js";
import { contentsOf, fleetOf, SAMPLE_ROWS } from "./contents.js";

const read = (...path) => readFileSync(join(repoRoot, "test/samples/board", ...path));

/** Each lays out a sample, under another stamp if one is given, and gives the rows that open it. */
const layOut = {
  async embedded(scope, sample, stamp) {
    const store_root = scope.tempDir();
    writeFileSync(join(store_root, "store.mdb"), gunzipSync(read(sample, "store.mdb.gz")));
    if (stamp) await editEmbedded(store_root, "\0", stamp);
    return { store_root };
  },
  async jetstream(scope, sample, stamp) {
    const nats = await startNats(scope, { sync: false });
    const connection = await nats.connect();
    const { streams } = await connection.jetstreamManager();
    for (const { config, messages } of JSON.parse(read(sample, "streams.json"))) {
      await streams.add({ ...config, description: stamp ?? config.description });
      for (const { subject, headers, data } of messages) {
        // An id names a message's seq, and the messages get other seqs here than they had.
        const own = { ...headers, "Nats-Msg-Id": [randomUUID()] };
        await connection.jetstream().publish(subject, data, { headers: MsgHdrsImpl.fromRecord(own) });
      }
    }
    return { store: "jetstream", nats_url: nats.url };
  },
};

/** The samples were made with no agents in mind. Their panes and posts give agents and inboxes all the same. */
async function expectAgentsToWork(board) {
  const { client } = board;
  expect((await client.getInbox({ paneId: "w1" })).posts).toMatchObject([{ text: "early" }]);
  await client.markRead({ paneId: "w1", ordinal: 1n });
  await client.setStatus({ paneId: "w2", state: "blocked" });
  await client.claim({ paneId: "w2", name: "task" });
  await board.service.restart();

  expect(
    (await client.listAgents()).agents.filter(({ paneId }) => ["w1", "w2"].includes(paneId)),
  ).toMatchObject([
    { paneId: "w1", persona: "Zoë", unread: 0, readOrdinal: 1 },
    { paneId: "w2", state: "blocked", unread: 0 },
  ]);
  expect((await client.listClaims({ project: "" })).claims).toMatchObject([{ name: "task", paneId: "w2" }]);
}

async function expectRun({ client }) {
  expect(await client.report({ event: "look", conversation: "first" })).toMatchObject({
    agent: { paneId: "z1", state: "blocked", note: "rm -r build", project: "shop", unread: 1 },
  });
}

/**
 * Starts a board for a sample that commit e743faf wrote, with states, read marks and claims. No claim can last a
 * month, so the board's clock is set back to the day on which the sample was made.
 */
function startForFleet(scope, sample, rows) {
  const { claims } = JSON.parse(read(sample, "expected.json"));
  const backMs = Date.now() - claims[0].claimedMs - 60_000;
  const clock = `const { now } = Date; Date.now = () => now() - (${backMs});`;
  const nodeArgs = ["--import", `data:text/javascript,${clock}`];
  return startBoard(scope, { ...SAMPLE_ROWS, claim_ttl_ms_max: 2 ** 31 - 1, ...rows }, { nodeArgs });
}

async function expectFleet(board, sample) {
  const { client } = board;
  expect(await fleetOf(board)).toMatchObject(JSON.parse(read(sample, "expected.json")));
  expect((await client.listQuestions()).questions).toEqual([]);
  expect((await client.getInbox({ paneId: "w1" })).posts).toMatchObject([{ text: "8080", replyTo: 1 }]);
  await expect(client.claim({ paneId: "w2", name: "src/cart.ts" })).rejects.toMatchObject({
    reason: "CLAIM_HELD",
  });
  const retry = await client.post({ idempotencyKey: "ask", post: { paneId: "w1" } });
  expect(retry).toMatchObject({ accepted: false, ordinal: 1 });
  expect(await board.post({})).toEqual({ accepted: true, ordinal: 4, durable: true });
}

for (const [store, format] of Object.entries({ embedded: LMDB_FORMAT, jetstream: KV_FORMAT })) {
  test.for(range(1, format.version))(
    `a board's ${store} record of format %i opens whole`,
    async (version, { scope }) => {
      const sample = `${store}-v${version}`;
      const board = await startBoard(scope, { ...SAMPLE_ROWS, ...(await layOut[store](scope, sample)) });

      expect(await contentsOf(board)).toMatchObject(JSON.parse(read(sample, "expected.json")));
      expect(await board.post({})).toEqual({ accepted: true, ordinal: version < 3 ? 5 : 7, durable: true });
      await expectAgentsToWork(board);
      if (version < 2) return;
      const retry = await board.client.post({ idempotencyKey: "early", post: { paneId: "w2" } });
      expect(retry).toMatchObject({ accepted: false, ordinal: 1 });
      if (version >= 3) await expectRun(board);
    },
  );

  test(`a killed board's ${store} record keeps its agents, its claims and a deleted session's head`, async ({
    scope,
  }) => {
    const sample = `${store}-v2-agents`;
    const board = await startForFleet(scope, sample, await layOut[store](scope, sample));

    await expectFleet(board, sample);
    expect((await board.client.listSessions()).sessions).toEqual(["default"]);
    expect(await board.post({}, "gone")).toMatchObject({ ordinal: 2 });
  });

  test(`a session's file of format 1 imports whole into ${store}`, async ({ scope }) => {
    const rows = store === "jetstream" ? { store, nats_url: (await startNats(scope)).url } : {};
    const board = await startForFleet(scope, "session-v1", rows);
    const client = boardClient(scope, { address: board.service.address });

    expect(await client.importSession({ chunks: read("session-v1", "session.jsonl") })).toEqual({ posts: 3 });

    await expectFleet(board, "session-v1");
  });

  test(`a session's file of format 2 imports whole into ${store}`, async ({ scope }) => {
    const board = await startBoardOn(scope, store, SAMPLE_ROWS);
    const client = boardClient(scope, { address: board.service.address });

    await client.importSession({ chunks: read("session-v2", "session.jsonl") });

    expect(await contentsOf(board)).toMatchObject(JSON.parse(read("session-v2", "expected.json")));
    await expectRun(board);
  });

  test(`a board's ${store} record of a newer format is refused by name`, async ({ scope }) => {
    const newer = format.version + 1;
    const rows = await layOut[store](scope, `${store}-v1`, `${format.name}/${newer}`);
    const child = (await Service.create(scope, "board", rows)).spawn();

    expect(await child.exited).not.toBe(0);
    expect(child.stderr).toContain(`format version ${newer} of ${format.name}`);
  });
}
