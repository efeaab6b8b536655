// The stages for the fragments in the docs.

import { ChatClient, landmarkOf } from "@postroom/client";
import { expect, vi } from "vitest";
import { makeCertificates } from "../access/support.js";
import { all, boardClient, bodies, say, startWithRoom } from "../client/support.js";
import { startService } from "../support/service.js";
import { RECIPE_STAGES } from "./recipe-stages.js";
import { runUntil, stage } from "./stage.js";

async function startWithTwoMessages(scope, room = "r") {
  const { server, chat } = await startWithRoom(scope, { allow_erase: true });
  if (room !== "r") await chat.openRoom({ room });
  await chat.joinRoom({ room, member: "bob" });
  for (const body of ["one", "two"]) await chat.append(say(body, { room }));
  return { server, chat };
}

export const STAGES = [
  ...RECIPE_STAGES,

  stage("client", 'CallError, ChatClient, Refusal } from "postroom"', async (_, run) => {
    expect(await run({}, "[BoardClient, CallError, ChatClient, Refusal]")).not.toContain(undefined);
  }),

  stage("client", 'room: "copy"', async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope, "lobby");
    await run({ chat });
    expect(await bodies(chat, "copy")).toEqual(["one", "two"]);
  }),

  stage("client", "bob.append", async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope, "lobby");
    expect(await run({ chat }, "messages.map(({ sender }) => sender)")).toEqual(["bob", "alice", "alice"]);
  }),

  stage("client", "showToBob", async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope);
    await chat.openRoom({ room: "old", members: ["bob"] });
    await chat.leaveRoom({ room: "old", member: "bob" });
    const [showToBob, ack, stop] = [vi.fn(), vi.spyOn(chat, "ack"), new AbortController()];
    const running = run({ chat, showToBob, signal: stop.signal });
    await expect
      .poll(() => ack.mock.settledResults.filter(({ type }) => type === "fulfilled"))
      .toHaveLength(3);
    stop.abort("enough");
    await expect(running).rejects.toBe("enough");
    expect(await all(chat.listInbox({ member: "bob" }))).toMatchObject([{ readSeq: 2 }]);
    expect((await chat.inbox({ member: "bob" }).next()).value).toEqual({ type: "caught_up" });
  }),

  stage("client", "board.startThread", async (scope, run) => {
    const board = boardClient(scope, { address: (await startService(scope, "board")).address });
    const log = vi.fn();
    await runUntil(board, run({ board, console: { log } }), () =>
      expect(log.mock.calls.map(([persona]) => persona)).toEqual(["architect", "builder"]),
    );
  }),

  stage("client", "handleAndSave", async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope);
    const [first, second] = (await all(chat.history({ room: "r" }))).map(landmarkOf);
    const handleAndSave = vi.fn();
    await runUntil(chat, run({ chat, room: "r", member: "bob", load: () => first, handleAndSave }), () =>
      expect(handleAndSave.mock.calls).toMatchObject([[{ seq: 2 }, second]]),
    );
  }),

  stage("access", "const tls =", async (scope, run) => {
    const { files, pem } = makeCertificates(scope);
    const rows = { tls_cert: files.cert, tls_key: files.key, tls_client_ca: files.ca };
    const { address } = await startService(scope, "chat-store", rows);
    const readFileSync = (name) => ({ "ca.pem": pem.ca, "app.pem": pem.cert, "app.key": pem.key })[name];
    const chat = await run({ address, ChatClient, readFileSync, process: { env: {} } }, "chat");
    scope.defer(() => chat.close());
    expect(await chat.openRoom({ room: "r" })).toMatchObject({ name: "r" });
  }),

  stage("feed", "index.put", async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope, "support-1");
    const index = Object.fromEntries(
      ["put", "remove", "removeThrough", "removeAfter", "removeRoom"].map((name) => [name, vi.fn()]),
    );
    const running = run({ chat, index });
    await expect.poll(() => index.put.mock.calls.length).toBe(2);
    await chat.deleteMessage({ room: "support-1", seq: 2 });
    await expect.poll(() => index.remove.mock.calls).toEqual([["support-1", 2]]);
    await chat.trimRoom({ room: "support-1", throughSeq: 1 });
    await expect.poll(() => index.removeThrough.mock.calls).toEqual([["support-1", 1]]);
    await chat.destroyRoom({ room: "support-1" });
    await runUntil(chat, running, () => expect(index.removeRoom).toHaveBeenCalledWith("support-1"));
  }),

  stage("feed", "loop.passOver", async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope);
    const handle = vi.fn(({ seq }) => seq === 1 && Promise.reject(new Error("poison")));
    for (let attempt = 1; attempt < 5; attempt++)
      await expect(run({ chat, handle })).rejects.toThrow("poison");
    const running = run({ chat, handle });
    await expect.poll(() => all(chat.listGroups())).toMatchObject([{ lag: 0, passedOver: [{ seq: 1 }] }]);
    await runUntil(chat, running, () => expect(handle).toHaveBeenCalledWith({ type: "caught_up" }));
  }),

  stage("feed", "index.write", async (scope, run) => {
    const { chat } = await startWithTwoMessages(scope);
    const write = vi.fn();
    await run({ chat, batch: [], index: { write } });
    expect(write.mock.calls).toMatchObject([[[{ seq: 1 }, { seq: 2 }, { type: "caught_up" }]]]);
    expect((await chat.consume({ group: "indexer" }).next()).value).toEqual({ type: "caught_up" });
  }),
];
