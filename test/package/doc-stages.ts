// The stages for the fragments in the docs.

import { ChatClient, landmarkOf } from "@postroom/client";
import { expect, vi } from "vitest";
import { makeCertificates } from "../access/support.js";
import { all, boardClient, say, startWithRoom } from "../client/support.js";
import { startService } from "../support/service.js";
import { RECIPE_STAGES } from "./recipe-stages.js";
import { runUntil, stage } from "./stage.js";

async function startWithTwoMessages(scope) {
  const { chat } = await startWithRoom(scope);
  await chat.joinRoom({ room: "r", member: "bob" });
  for (const body of ["one", "two"]) await chat.append(say(body));
  return { chat };
}

export const STAGES = [
  ...RECIPE_STAGES,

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
];
