import { expect } from "vitest";
import { backedUp } from "../backup/support.js";
import { chatClient, proxyTo } from "../client/support.js";
import { Child } from "../support/child.js";
import { startNats } from "../support/nats-server.js";
import { startPostgres } from "../support/postgres-server.js";
import { freePort } from "../support/scope.js";
import { postroomBin, startService } from "../support/service.js";
import { test } from "../support/test.js";

const probe = (address, path) =>
  fetch(`http://${address}/${path}`).then(
    async (response) => `${response.status} ${(await response.text()).trim()}`,
    () => "no answer",
  );
const probes = (address) => Promise.all([probe(address, "healthz"), probe(address, "readyz")]);
const freeAddress = async () => `127.0.0.1:${await freePort()}`;

test.for([
  ["chat-store", startPostgres, (url) => ({ store: "postgres", postgres_url: url })],
  ["board", startNats, (url) => ({ store: "jetstream", nats_url: url })],
])(
  "%s stays alive, and is not ready, while its store is away",
  async ([name, startStore, rowsOf], { scope }) => {
    const store = await startStore(scope);
    await store.kill();
    const service = await startService(scope, name, rowsOf(store.url));
    const answers = () => probes(service.rows.metrics_listen);
    expect(await answers()).toEqual(["200 alive", "503 not serving"]);

    await store.start();
    await expect.poll(answers).toEqual(["200 alive", "200 serving"]);

    await store.kill();
    await expect.poll(answers).toEqual(["200 alive", "503 not serving"]);
  },
);

test("during a restore both services of a process are alive, and neither is ready", async ({ scope }) => {
  const { dir } = await backedUp(scope, ["kept"]);
  const database = await startPostgres(scope);
  await database.kill();
  const [chat, board] = [await freeAddress(), await freeAddress()];
  const env = {
    POSTROOM_CHAT_STORE_STORE: "postgres",
    POSTROOM_CHAT_STORE_POSTGRES_URL: database.url,
    POSTROOM_CHAT_STORE_LISTEN: await freeAddress(),
    POSTROOM_CHAT_STORE_METRICS_LISTEN: chat,
    POSTROOM_BOARD_LISTEN: await freeAddress(),
    POSTROOM_BOARD_METRICS_LISTEN: board,
  };
  new Child(scope, process.execPath, [postroomBin, "serve", "--restore", dir], { cwd: scope.tempDir(), env });

  // The restore waits for its database, and the board for the restore.
  await expect.poll(() => probe(chat, "metrics")).toContain("postroom_serving 0");
  for (const address of [chat, board]) expect(await probes(address)).toEqual(["200 alive", "503 starting"]);
  expect(await probe(board, "metrics")).toBe("503 starting");

  await database.start();
  for (const address of [chat, board])
    await expect.poll(() => probes(address)).toEqual(["200 alive", "200 serving"]);
});

test("a service that waits for its last callers is alive, and not ready", async ({ scope }) => {
  const service = await startService(scope, "chat-store", { stall_ms: 60_000, shutdown_grace_ms: 60_000 });
  const proxy = await proxyTo(scope, service);
  await chatClient(scope, { address: proxy.address }).openRoom({ room: "r" });
  proxy.holdAnswers();

  service.child.signal("SIGTERM");

  await expect.poll(() => probes(service.rows.metrics_listen)).toEqual(["200 alive", "503 stopping"]);
  proxy.cut();
  expect(await service.child.exited).toBe(0);
});
