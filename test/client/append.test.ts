import { expect } from "vitest";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { bodies, chatClient, proxyTo, say, startWithRoom } from "./support.js";

test("bad appends fail alone, and the rest of their frame is stored in order", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const cases = [
    [say("first"), 1],
    [say("x", { kind: 1.5 }), "INVALID_FIELD"],
    [say("x", { kind: 7 }), "KIND_OUT_OF_RANGE"],
    [say("x", { sender: "\udc00" }), "INVALID_FIELD"],
    [say("x", { idempotency_key: "k" }), "INVALID_FIELD"],
    [say("x", { room: "typo" }), "ROOM_NOT_FOUND"],
    [say("x", { expectedHead: 0 }), "CHAT_RETRY"],
    [say(undefined), "INVALID_FIELD"],
    [null, "INVALID_FIELD"],
    [say(Buffer.alloc(2 << 20)), "BODY_TOO_LARGE"],
    [say(Buffer.alloc(20 << 20)), "BODY_TOO_LARGE"],
    [say("last", { expectedHead: 1 }), 2],
  ];

  const results = await Promise.allSettled(cases.map(([message]) => chat.append(message)));

  expect(results.map(({ value, reason }) => value?.seq ?? reason.reason)).toEqual(
    cases.map(([, end]) => end),
  );
  expect(await bodies(chat)).toEqual(["first", "last"]);
});

test("a caller's key makes a repeat harmless, and a reused buffer does not change a message", async ({
  scope,
}) => {
  const { chat } = await startWithRoom(scope);
  const buffer = Buffer.from("one");

  const first = chat.append(say(buffer, { idempotencyKey: "k" }));
  buffer.write("two");

  expect(await first).toMatchObject({ seq: 1, duplicate: false });
  expect(await chat.append(say("one", { idempotencyKey: "k" }))).toMatchObject({ seq: 1, duplicate: true });
});

test("frames shrink to fit a server with low limits", async ({ scope }) => {
  const rows = { frame_appends_max: 3, request_bytes_max: 8192, body_bytes_max: 4000 };
  const { chat } = await startWithRoom(scope, rows);
  const sent = range(1, 40).map((n) => String(n).padEnd(n < 20 ? 3500 : 5));

  const tooLarge = chat.append(say("x".repeat(9000))).catch((error) => error);
  await Promise.all(sent.map((body) => chat.append(say(body))));

  expect(await tooLarge).toMatchObject({ reason: "LIMIT_REACHED", metadata: { row: "request_bytes_max" } });
  expect(await bodies(chat)).toEqual(sent);
});

test("waiting appends are bounded in number and in bytes, and a failed one frees its place", async ({
  scope,
}) => {
  const address = `127.0.0.1:${await freePort()}`;
  const chat = chatClient(scope, { address, pendingAppendsMax: 2, pendingBytesMax: 1000, timeoutMs: 50 });
  const round = () =>
    Promise.all(
      ["a", "b".repeat(1000), "c", "d"].map((body) =>
        chat.append(say(body)).catch((error) => error.metadata?.row ?? error.code),
      ),
    );

  expect(await round()).toEqual([4, "pendingBytesMax", 4, "pendingAppendsMax"]);
  expect(await round()).toEqual([4, "pendingBytesMax", 4, "pendingAppendsMax"]);
});

test("a write whose answer is lost is settled by the retry", async ({ scope }) => {
  const { server } = await startWithRoom(scope);
  const proxy = await proxyTo(scope, server);
  const direct = chatClient(scope, { address: server.address });
  const chat = chatClient(scope, { address: proxy.address, onRetry: () => proxy.mend() });

  await chat.getRoom({ room: "r" });
  proxy.cutAfter(0);
  expect(await chat.openRoom({ room: "new" })).toMatchObject({ name: "new", headSeq: 0 });
  proxy.cutAfter(0);
  expect(await chat.append(say("once"))).toMatchObject({ seq: 1 });
  proxy.cutAfter(0);
  await expect(chat.openRoom({ room: "r" })).rejects.toThrow("ROOM_EXISTS");

  expect(await bodies(direct)).toEqual(["once"]);
});
