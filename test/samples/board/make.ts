/**
 * Makes a sample of each current board format that has none: `npx tsx test/samples/board/make.ts`.
 * The sample of a released version is never remade.
 */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { LMDB_FORMAT } from "@postroom/board/record/embedded/store";
import { KV_FORMAT } from "@postroom/board/record/jetstream/layout";
import { FILE_FORMAT } from "@postroom/board/transfer/lines";
import { publish, startBoard } from "../../board/support.js";
import { startNats } from "../../support/nats-server.js";
import { repoRoot, Scope } from "../../support/scope.js";
import { record } from "../../support/stock-client.js";
import { BUCKET_STREAMS, contentsOf, SAMPLE_ROWS } from "./contents.js";

const asJson = (value) => `${JSON.stringify(value, undefined, 2)}\n`;

/** Writes one entry of every kind. */
async function fill(board, agent) {
  for (const paneId of ["w1", "ghost"]) await board.client.register({ paneId, persona: "Zoë", ts: 1n });
  const early = { paneId: "w2", threadId: "w1/t", text: "early", toPaneId: "w1", toPersona: "Zoë" };
  const run = {
    paneId: "z1",
    conversation: "first",
    host: "host",
    process: "7",
    folder: "/shop",
    project: "shop",
  };
  await board.client.report({ ...run, event: "permission", subagent: "helper", note: "rm -r build" });
  await board.client.post({ post: { ...early, toPaneIds: ["all"], answers: true }, idempotencyKey: "early" });
  await board.post({ v: 7, threadId: "w1/t", kind: "question", text: "root\n😀", ts: 1767225600000000001n });
  publish(agent, "post", { text: "over NATS" });
  while ((await board.stats()).posts < 3) await delay(20);
  await board.post({ text: "x".repeat(40_000) });
  const inShop = { project: "shop", paneId: "person:ana" };
  const api = { id: "api", title: "Café", text: "Add /cart.", files: ["src"] };
  await board.client.addTasks({ ...inShop, tasks: [api, { id: "ui", dependsOn: ["api"] }] });
  await board.client.takeTask(inShop);
  await board.client.takeTask({ project: "shop", paneId: "w9" });
  await board.client.claim({ ...inShop, files: ["a", "b"], ttlMs: 1 });
  await board.client.retainRoster({ livePaneIds: ["w1"] });
  await board.service.restart("SIGTERM");
}

async function saveExport(board, folder) {
  const { frames, ended } = record(board.client.exportSession({}));
  await ended;
  mkdirSync(folder);
  writeFileSync(join(folder, "session.jsonl"), Buffer.concat(frames.map(({ chunk }) => chunk)));
  writeFileSync(join(folder, "expected.json"), asJson(await contentsOf(board)));
}

/** Streams as their settings and messages, which any version of the broker can be given again. */
async function dump(agent) {
  const { streams } = await agent.jetstreamManager();
  const dumped = [];
  for (const name of BUCKET_STREAMS) {
    const { config, state } = await streams.info(name);
    const messages = [];
    for (let seq = state.first_seq; seq <= state.last_seq; seq++) {
      const message = await streams.getMessage(name, { seq }).catch(() => undefined);
      const kept = [...(message?.header ?? [])].filter(([header]) => !/^Nats-(Expected|Batch)/.test(header));
      if (message)
        messages.push({
          subject: message.subject,
          headers: Object.fromEntries(kept),
          data: message.string(),
        });
    }
    dumped.push({ config, messages });
  }
  return dumped;
}

for (const [store, { version }] of Object.entries({ embedded: LMDB_FORMAT, jetstream: KV_FORMAT })) {
  const folder = join(repoRoot, "test/samples/board", `${store}-v${version}`);
  if (existsSync(folder)) continue;
  mkdirSync(folder);
  const scope = new Scope();
  const nats = await startNats(scope);
  const agent = await nats.connect();
  const board = await startBoard(scope, { store, nats_url: nats.url, ...SAMPLE_ROWS });
  await fill(board, agent);
  writeFileSync(join(folder, "expected.json"), asJson(await contentsOf(board)));
  const session = join(repoRoot, "test/samples/board", `session-v${FILE_FORMAT.split("/")[1]}`);
  if (!existsSync(session)) await saveExport(board, session);
  await board.service.child.kill("SIGTERM");
  if (store === "jetstream") writeFileSync(join(folder, "streams.json"), asJson(await dump(agent)));
  else
    writeFileSync(
      join(folder, "store.mdb.gz"),
      gzipSync(readFileSync(join(board.service.rows.store_root, "store.mdb"))),
    );
  await scope.close();
}
