import { createReadStream } from "node:fs";
import { join } from "node:path";
import { CallError, ChatClient, Refusal } from "@postroom/client";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { range } from "../support/range.js";
import { freePort, repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { all, bodies, chatClient, say, startWithRoom } from "./support.js";

test("rooms, members and history come back as plain numbers and bytes, across pages", async ({ scope }) => {
  const { chat } = await startWithRoom(scope, { page_size_default: 2, page_size_max: 2 });
  for (const room of ["a", "b", "c"]) await chat.openRoom({ room });
  for (const n of range(1, 5)) await chat.append(say(`m${n}`));
  for (const member of ["x", "y", "z"]) await chat.joinRoom({ room: "r", member });
  await chat.leaveRoom({ room: "r", member: "y" });
  const seqs = async (request) => (await all(chat.history({ room: "r", ...request }))).map(({ seq }) => seq);

  expect((await all(chat.listRooms())).map(({ name }) => name)).toEqual(["a", "b", "c", "r"]);
  expect(await seqs({})).toEqual([1, 2, 3, 4, 5]);
  expect(await seqs({ newestFirst: true, limit: 3 })).toEqual([5, 4, 3]);
  expect(await seqs({ afterSeq: 1, beforeSeq: 5 })).toEqual([2, 3, 4]);
  expect(await chat.deleteMessage({ room: "r", seq: 5 })).toEqual({ alreadyDeleted: false });
  expect(await chat.ack({ room: "r", member: "x", readSeq: 2 })).toEqual({
    advanced: true,
    cursor: {
      room: "r",
      member: "x",
      deliveredSeq: 2,
      readSeq: 2,
      unread: 2,
      badge: 2,
      joined: true,
      mentionCount: 0,
      muted: false,
      metadata: Buffer.alloc(0),
    },
  });
  expect((await all(chat.listMembers({ room: "r" }))).map(({ member }) => member)).toEqual(["x", "z"]);
  expect(await all(chat.listInbox({ member: "z" }))).toMatchObject([{ room: "r", unread: 4 }]);
  expect(await chat.closeRoom({ room: "r" })).toMatchObject({ closed: true, headSeq: 5, bodyBytes: 10 });
  expect(await chat.reopenRoom({ room: "r" })).toMatchObject({ closed: false });
  expect(await chat.auditRoom({ room: "r" })).toEqual({ ok: true, problems: [] });
});

test("a refusal is thrown with its reason and metadata", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);

  const refusal = await chat.openRoom({ room: "r" }).catch((error) => error);

  expect(refusal).toBeInstanceOf(Refusal);
  expect(refusal).toMatchObject({ reason: "ROOM_EXISTS", metadata: { room: "r" } });
  await expect(chat.subscribe({ room: "typo", member: "bob" }).next()).rejects.toThrow(/^ROOM_NOT_FOUND: /);
});

test("an import from a file that cannot be read is rejected, and creates nothing", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const chunks = createReadStream(join(scope.tempDir(), "missing"));

  await expect(chat.importRoom({ room: "copy", chunks })).rejects.toMatchObject({ code: "ENOENT" });
  await expect(chat.getRoom({ room: "copy" })).rejects.toThrow("ROOM_NOT_FOUND");
});

test("a malformed argument is refused by name before anything is sent", async ({ scope }) => {
  const chat = chatClient(scope, { address: `127.0.0.1:${await freePort()}` });

  await expect(chat.fetch({ room: "r", after_seq: 1 })).rejects.toThrow(/no "after_seq".*afterSeq/);
  await expect(chat.fetch({ room: "r", afterSeq: -1 })).rejects.toThrow(/afterSeq must be a whole number/);
  await expect(chat.getRoom("r")).rejects.toThrow(/must be an object with the keys room/);
  await expect(chat.getRoom({ room: "\ud800" })).rejects.toThrow(/room holds a lone surrogate/);
  await expect(chat.getRoom({ room: "r" }, { timeout: 5 })).rejects.toThrow(/no "timeout"/);
  await expect(chat.inbox({ member: "m" }, { ack: false }).next()).rejects.toThrow(/ack must be/);
  expect(() => new ChatClient({ address: "http://localhost" })).toThrow(/is not host:port/);
  expect(() => new ChatClient({ address: "localhost:1", tls: { ca: "ca.pem" } })).toThrow(/PEM file/);
});

test("with no server, a call ends at its deadline and says why, or at its signal", async ({ scope }) => {
  const address = `127.0.0.1:${await freePort()}`;
  const abort = new AbortController();
  const chat = chatClient(scope, { address, timeoutMs: 500 });
  const patient = { signal: abort.signal, timeoutMs: Infinity };
  const aborted = Promise.allSettled([
    chat.append(say("x"), patient),
    chat.getRoom({ room: "r" }, patient),
    chat.inbox({ member: "bob" }, patient).next(),
  ]);

  for (const call of [() => chat.append(say("x")), () => chat.getRoom({ room: "r" })]) {
    const error = await call().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(CallError);
    expect(error).toMatchObject({ code: 4, message: expect.stringContaining(`cannot reach ${address}`) });
  }
  abort.abort(new Error("enough"));

  expect((await aborted).map(({ reason }) => reason)).toEqual(Array(3).fill(abort.signal.reason));
});

test("closing fails the calls in progress and later ones, and leaves other clients alone", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  const other = chatClient(scope, { address: server.address });
  const live = other.subscribe({ room: "r", member: "bob" });
  await live.next();

  const pending = chat.append(say("never sent")).catch((error) => error);
  await chat.close();

  expect(await pending).toMatchObject({ code: 1, message: "the client is closed" });
  await expect(chat.append(say("late"))).rejects.toThrow("the client is closed");
  await expect(chat.getRoom({ room: "r" })).rejects.toThrow("the client is closed");
  await other.append(say("on"));
  expect((await live.next()).value).toMatchObject({ type: "message", body: Buffer.from("on") });
});

test("a program that never closes its client still ends", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const program = `
    import { ChatClient } from "postroom";
    const chat = new ChatClient({ address: "${server.address}" });
    await chat.append({ room: "r", kind: 1, sender: "a", body: "bye" });
    for await (const event of chat.subscribe({ room: "r", member: "b" })) if (event.type === "caught_up") break;`;

  const child = new Child(scope, process.execPath, ["--input-type=module", "-e", program], { cwd: repoRoot });

  expect(await child.exited).toBe(0);
  expect(await bodies(chat)).toEqual(["bye"]);
});

test("a server that is at streams_max is tried again until it has room", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope, { streams_max: 1 });
  const occupant = chat.subscribe({ room: "r", member: "bob" });
  await occupant.next();
  const failures = [];
  const patient = chatClient(scope, { address: server.address, onRetry: (error) => failures.push(error) });

  const appended = patient.append(say("hello"));
  await expect.poll(() => failures[0]).toMatchObject({ metadata: { row: "streams_max" } });
  await occupant.return();

  expect(await appended).toMatchObject({ seq: 1 });
});
