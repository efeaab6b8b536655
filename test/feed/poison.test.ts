import { describe, expect } from "vitest";
import { BACK_ENDS, filledRoom, message, startChat } from "../chat/support.js";
import { commandsOf, jsonLines } from "../cli/support.js";
import { all, chatClient } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { Child } from "../support/child.js";
import { range } from "../support/range.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { drain, groupNamed, messagesOf, startWorker } from "./support.js";

const GROUP = { group: "g" };
const SMALL_FRAMES = { page_size_max: 3, page_size_default: 3 };

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a frame counts its attempts through restarts of the worker and the server", async ({ scope }) => {
    const { chat, service } = await startChat(scope, store, { ...PATIENT, group_lease_ms: 1800 });
    await filledRoom(chat, "r", 3);
    const attempt = async (number) => {
      const worker = await startWorker(chat, GROUP).caughtUp();
      expect(worker.frames[0].attempt).toBe(number);
      return worker;
    };
    await (await attempt(1)).leave();
    await attempt(2);
    await service.restart("SIGTERM");
    const third = await attempt(3);
    // A commit is answered only once its frame is stored, even if it is then refused.
    await expect(third.commit(third.frames[0], 9)).rejects.toMatchObject({ reason: "INVALID_FIELD" });
    await service.restart("SIGKILL");

    const fourth = await attempt(4);
    await fourth.commit(fourth.frames[0], 1);
    await fourth.leave();
    const rest = await attempt(2);
    await rest.commit();
    await chat.append(message("r", "4"));
    await expect.poll(() => rest.frames.at(-1)).toMatchObject({ messages: [{ seq: 4 }], attempt: 1 });
  });

  test("what a worker passes over is kept with the group, up to a bound, and goes with its export", async ({
    scope,
  }) => {
    const { chat, service } = await startChat(scope, store, { ...PATIENT, passed_over_max: 2 });
    await filledRoom(chat, "r", 4);
    const worker = await startWorker(chat, GROUP).caughtUp();
    const { position } = worker.frames[0];
    for (const throughSeq of [1, 2, 2, 0, 0])
      await chat.commitPosition({ ...GROUP, position, throughSeq, passOver: true });
    await service.restart("SIGTERM");

    const passedOver = [2, 4].map((seq) => ({ room: "r", seq, passedMs: expect.any(Number) }));
    expect(await groupNamed(chat, "g")).toMatchObject({ lag: 0, passedOver, passedOverCount: 3 });
    const client = chatClient(scope, { address: service.address });
    await client.importGroup({ group: "copy", pieces: await all(client.exportGroup(GROUP)) });
    const run = commandsOf(scope, "chat", service);
    expect(jsonLines(await run("passed-over copy --json"))).toEqual(passedOver);
    expect((await run("groups")).stderr).toContain('the group "g" has passed over 3');
  });
});

test("a message that a loop always throws on holds up no other room, and stays until it is passed over", async ({
  scope,
}) => {
  const { chat, service } = await startChat(scope, "embedded", SMALL_FRAMES);
  const client = chatClient(scope, { address: service.address });
  await filledRoom(chat, "a", 3);
  await filledRoom(chat, "b", 10);
  const handled = [];
  const work = async (attemptsMax) => {
    const loop = client.consume(GROUP);
    for await (const { type, room, seq } of loop) {
      if (type === "caught_up") break;
      if (room !== "a" || seq !== 2) handled.push(`${room} ${seq}`);
      else if (loop.attempt === attemptsMax) await loop.passOver();
      else throw new Error("poison");
    }
  };

  for (const _ of range(1, 2)) await expect(work(3)).rejects.toThrow("poison");
  expect(handled).toEqual(["a 1", ...messagesOf(["b"], 1, 10)]);
  expect(await groupNamed(chat, "g")).toMatchObject({ lag: 2 });

  await work(3);
  expect(handled.slice(11)).toEqual(["a 3"]);
  expect(await groupNamed(chat, "g")).toMatchObject({ lag: 0, passedOver: [{ room: "a", seq: 2 }] });
});

test("a message that kills its worker's process gets the blame alone, and the other rooms are committed", async ({
  scope,
}) => {
  const { chat, service } = await startChat(scope);
  for (const room of ["a", "b", "c"]) await filledRoom(chat, room, 3);
  const program = `
    import { ChatClient } from "@postroom/client";
    for await (const { room, seq } of new ChatClient({ address: "${service.address}" }).consume({ group: "g" }))
      if (room === "b" && seq === 3) process.exit(3);`;

  for (const _ of range(1, 4)) {
    const child = new Child(scope, process.execPath, ["--input-type=module", "-e", program], {
      cwd: repoRoot,
    });
    expect(await child.exited).toBe(3);
  }

  expect(await drain(chat, GROUP)).toEqual(["b 3"]);
});
