import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { ChatStoreService } from "@postroom/contracts/chat";
import { methodDefinition } from "@postroom/contracts/method";
import { Refusal } from "@postroom/shared/refusal";
import { refusalToStatus } from "@postroom/shared/refusal-wire";
import { afterAll, beforeAll, expect } from "vitest";
import { Scope } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { all, brief, chatClient, follow, proxyTo, say } from "./support.js";

const shared = new Scope();
let server;
let admin;
beforeAll(async () => {
  server = await startService(shared, "chat-store", {
    allow_erase: true,
    page_size_max: 2,
    page_size_default: 2,
  });
  admin = chatClient(shared, { address: server.address });
});
afterAll(() => shared.close());

async function open(room, member, count) {
  await admin.openRoom({ room });
  for (let n = 1; n <= count; n++) await admin.append(say(`${n}`, { room }));
  await admin.joinRoom({ room, member });
}

test("a loop yields a trim once and acks it, and an erasure as a deletion", async ({ scope }) => {
  const [room, member] = ["trimmed", "tim"];
  await open(room, member, 3);
  expect(await admin.trimRoom({ room, beforeMs: Date.now() + 1 })).toMatchObject({ room: { firstSeq: 4 } });
  const { seen } = follow(chatClient(scope, { address: server.address }).inbox({ member }));
  await expect
    .poll(async () => (await admin.ack({ room, member })).cursor.deliveredSeq, { timeout: 10_000 })
    .toBe(3);
  expect(seen).toEqual([{ type: "trimmed", room, throughSeq: 3 }, { type: "caught_up" }]);

  await admin.append(say("4", { room }));
  await expect.poll(() => seen.length).toBe(3);
  await admin.eraseMessages({ room, seqs: [4] });
  await expect.poll(() => brief(seen.slice(2))).toEqual(["message trimmed 4", "deleted trimmed 4"]);
});

test.for(["live", "cut off"])(
  "an inbox that is %s when a room is destroyed goes on into the room that is opened again",
  async (how, { scope }) => {
    const [room, member] = [`r-${how}`, `m-${how}`];
    await open(room, member, 2);
    const proxy = await proxyTo(scope, server);
    const chat = chatClient(scope, { address: proxy.address });
    const { seen } = follow(chat.inbox({ member }));
    const single = follow(chat.subscribe({ room, member, afterSeq: 0 }, { ack: "manual" }));
    await expect.poll(() => seen.length + single.seen.length).toBe(6);

    if (how === "cut off") proxy.cut();
    await admin.destroyRoom({ room });
    await open(room, member, 1);
    proxy.mend();

    await expect
      .poll(() => brief(seen.slice(3)))
      .toEqual([`destroyed ${room}`, `left ${room}`, `message ${room} 3`]);
    expect(await single.ended).toMatchObject({ reason: "ROOM_NOT_FOUND" });
    expect(brief(single.seen.slice(3))).toEqual([`destroyed ${room}`]);
  },
);

test.for(["live", "cut off", "left"])(
  "an inbox that is %s when a room is destroyed yields all of an import, whose seqs it has had before",
  async (how, { scope }) => {
    const [room, member] = [`imported-${how}`, `i-${how}`];
    await open(room, member, 2);
    await admin.deleteMessage({ room, seq: 1 });
    const chunks = await all(admin.exportRoom({ room }));
    const proxy = await proxyTo(scope, server);
    const { seen } = follow(chatClient(scope, { address: proxy.address }).inbox({ member }));
    await expect.poll(() => seen.length).toBe(3);
    if (how === "left") {
      await admin.leaveRoom({ room, member });
      await expect.poll(() => seen.length).toBe(4);
    }

    if (how === "cut off") proxy.cut();
    await admin.destroyRoom({ room });
    await admin.importRoom({ room, chunks });
    proxy.mend();

    await expect
      .poll(() => brief(seen.slice(-3)))
      .toEqual([`left ${room}`, `deleted ${room} 1`, `message ${room} 2`]);
  },
);

test("a read of history that a trim overtakes throws, and skips nothing", async () => {
  const room = "overtaken";
  await open(room, "otto", 6);
  const history = admin.history({ room });
  await history.next();
  await admin.trimRoom({ room, throughSeq: 4 });
  await history.next();
  await expect(history.next()).rejects.toMatchObject({ metadata: { trimmed_through_seq: "4" } });
  expect((await admin.history({ room }).next()).value).toMatchObject({ seq: 5 });
});

test("a long call has no deadline, but gives up on a store that keeps refusing it", async ({ scope }) => {
  const failing = new Server();
  scope.defer(() => failing.forceShutdown());
  const refuse = (call) =>
    call.emit("error", refusalToStatus(new Refusal("STORE_UNAVAILABLE", "the disk is read-only")));
  failing.addService({ compact: methodDefinition(ChatStoreService.method.compact) }, { compact: refuse });
  const port = await promisify(failing.bindAsync.bind(failing))(
    "127.0.0.1:0",
    ServerCredentials.createInsecure(),
  );
  const retries = [];
  const chat = chatClient(scope, {
    address: `127.0.0.1:${port}`,
    timeoutMs: 500,
    onRetry: (error) => retries.push(error),
  });

  await expect(chat.compact({}, { signal: AbortSignal.timeout(15_000) })).rejects.toThrow(
    "STORE_UNAVAILABLE",
  );

  expect(retries).not.toEqual([]);
});
