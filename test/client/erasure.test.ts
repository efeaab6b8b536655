import { afterAll, beforeAll, expect } from "vitest";
import { Scope } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { brief, chatClient, follow, proxyTo, say } from "./support.js";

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

test.for(["live", "cut off", "left"])(
  "an inbox that is %s when a room is destroyed goes on with all of its namesake",
  async (how, { scope }) => {
    const [room, member] = [`r-${how}`, `m-${how}`];
    await open(room, member, 2);
    await admin.deleteMessage({ room, seq: 1 });
    const proxy = await proxyTo(scope, server);
    const chat = chatClient(scope, { address: proxy.address });
    const { seen } = follow(chat.inbox({ member }));
    const single = follow(chat.subscribe({ room, member }, { ack: "manual" }));
    await expect.poll(() => seen.length + single.seen.length, { timeout: 10_000 }).toBe(6);
    if (how === "left") {
      await admin.leaveRoom({ room, member });
      proxy.cut().mend();
      // This room's message shows that the inbox has passed its landmarks on a new stream.
      await open(`other-${how}`, member, 1);
      await expect.poll(() => seen.length, { timeout: 10_000 }).toBe(4);
    }
    const before = seen.length;

    if (how === "cut off") proxy.cut();
    await admin.destroyRoom({ room });
    await admin.openRoom({ room });
    for (const body of ["a", "b"]) await admin.append(say(body, { room }));
    await admin.deleteMessage({ room, seq: 1 });
    await admin.joinRoom({ room, member });
    proxy.mend();

    await expect
      .poll(() => brief(seen.slice(before)), { timeout: 10_000 })
      .toEqual([`destroyed ${room}`, `deleted ${room} 1`, `message ${room} 2`]);
    expect(await single.ended).toMatchObject({ reason: "ROOM_NOT_FOUND" });
    expect(brief(single.seen.slice(3))).toEqual([`destroyed ${room}`]);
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
