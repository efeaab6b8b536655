import { join } from "node:path";
import { expect } from "vitest";
import { all, boardClient, bodies, chatClient, follow, say } from "../client/support.js";
import { startReplica, urlThrough } from "../cluster/support.js";
import { startNats } from "../support/nats-server.js";
import { startPostgres } from "../support/postgres-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { backlogOf, CHANGED, copyFolder } from "./support.js";

/** A board that is left running, and that reaches the broker only when the test mends `link`. */
async function startOnRestorableBroker(scope) {
  const broker = await startNats(scope, { sync: false });
  const link = await startProxy(scope, broker.port);
  const backup = join(scope.tempDir(), "backup");
  const start = (url) =>
    startService(scope, "board", { store: "jetstream", nats_url: url, nats_retry_ms: 50 });
  const copyWhileStopped = async (from, to) => {
    link.cut();
    await broker.kill("SIGTERM");
    await copyFolder(from, to);
    await broker.start();
  };
  return {
    link,
    replica: await start(`nats://${link.address}`),
    startAnother: () => start(broker.url),
    backUp: () => copyWhileStopped(broker.storeDir, backup).then(() => link.mend()),
    restore: () => copyWhileStopped(backup, broker.storeDir),
  };
}

test.for([
  ["shorter", 0],
  ["as long", 3],
  ["longer", 30],
])(
  "a chat replica reads a restored database afresh when its history is %s",
  async ([, newMessages], { scope }) => {
    const database = await startPostgres(scope);
    const link = await startProxy(scope, database.port);
    const backup = join(scope.tempDir(), "backup");
    const copyWhileStopped = async (from, to) => {
      link.cut();
      await database.kill("SIGINT");
      await copyFolder(from, to);
      await database.start();
    };
    const chat = chatClient(scope, {
      address: (await startReplica(scope, urlThrough(link, database))).address,
    });
    await chat.openRoom({ room: "r" });
    await copyWhileStopped(database.dataDir, backup);
    link.mend();
    for (const n of range(1, 3)) await chat.append(say(`lost ${n}`));
    expect(await bodies(chat)).toHaveLength(3);
    await copyWhileStopped(backup, database.dataDir);
    const fresh = range(1, newMessages).map((n) => `new ${n}`);
    const other =
      fresh.length > 0 && chatClient(scope, { address: (await startReplica(scope, database.url)).address });
    for (const body of fresh) await other.append(say(body));

    link.mend();

    expect(await bodies(chat)).toEqual(fresh);
    expect(await chat.append(say("next"))).toMatchObject({ seq: newMessages + 1 });
  },
);

test.for([
  ["shorter", 1],
  ["as long", 2],
  ["longer", 3],
])("a board replica reads a restored record afresh when it is %s", async ([, newPosts], { scope }) => {
  const { link, replica, startAnother, backUp, restore } = await startOnRestorableBroker(scope);
  const board = boardClient(scope, { address: replica.address });
  const threads = async () => (await all(board.listThreads())).map(({ root }) => root.text);
  await board.post({ paneId: "p", text: "kept" });
  await backUp();
  await expect.poll(async () => (await board.getStats()).durable).toBe(true);
  for (const text of ["lost 1", "lost 2"]) await board.post({ paneId: "p", text });
  await expect.poll(async () => (await board.getStats()).durable).toBe(true);
  const watch = board.watch();
  await backlogOf(watch);
  await restore();
  const fresh = range(1, newPosts).map((n) => `new ${n}`);
  const other = boardClient(scope, { address: (await startAnother()).address });
  for (const text of fresh) await other.post({ paneId: "p", text });

  link.mend();

  await expect.poll(threads, { timeout: 15_000 }).toEqual(["kept", ...fresh]);
  expect(await follow(watch).ended).toMatchObject(CHANGED);
});
