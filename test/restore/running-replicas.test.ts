import { join } from "node:path";
import { expect } from "vitest";
import { all, boardClient, bodies, chatClient, follow, say } from "../client/support.js";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { backlogOf, CHANGED, copyFolder } from "./support.js";

/** A replica that is left running, and that reaches the broker only when the test mends `link`. */
async function startOnRestorableBroker(scope, name) {
  const broker = await startNats(scope, { sync: false });
  const link = await startProxy(scope, broker.port);
  const backup = join(scope.tempDir(), "backup");
  const start = (url) => startService(scope, name, { store: "jetstream", nats_url: url, nats_retry_ms: 50 });
  const copyWhileStopped = async (from, to) => {
    link.cut();
    await broker.kill("SIGTERM");
    copyFolder(from, to);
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
  ["is shorter", 0],
  ["has grown longer", 30],
])("a chat replica stops by itself when the restored log %s", async ([, newMessages], { scope }) => {
  const { link, replica, startAnother, backUp, restore } = await startOnRestorableBroker(scope, "chat-store");
  const chat = chatClient(scope, { address: replica.address });
  await chat.openRoom({ room: "r" });
  await backUp();
  for (const n of range(1, 3)) await chat.append(say(`lost ${n}`));
  await restore();
  const fresh = range(1, newMessages).map((n) => `new ${n}`);
  const other = fresh.length > 0 && chatClient(scope, { address: (await startAnother()).address });
  for (const body of fresh) await other.append(say(body));

  link.mend();

  await expect
    .poll(() => replica.child.stderr)
    .toMatch(/as after a restore of the brokers; start the replica again/);
  expect(await replica.child.exited).toBe(1);
  await replica.start();
  expect(await bodies(chat)).toEqual(fresh);
});

test.for([
  ["shorter", 1],
  ["as long", 2],
  ["longer", 3],
])("a board replica reads a restored record afresh when it is %s", async ([, newPosts], { scope }) => {
  const { link, replica, startAnother, backUp, restore } = await startOnRestorableBroker(scope, "board");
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
