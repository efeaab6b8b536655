import { expect } from "vitest";
import { commandsOf, jsonLines } from "../cli/support.js";
import { test } from "../support/test.js";
import { chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

async function drain(events) {
  const seqs = [];
  for await (const event of events) {
    if (event.type === "caught_up") break;
    seqs.push(event.seq);
  }
  return seqs;
}

test("a loop acks for its own device, and so does the command line", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const run = commandsOf(scope, "chat", server);
  const on = (device) => drain(chat.inbox({ member: "bob", device }));
  await chat.joinRoom({ room: "r", member: "bob" });
  await Promise.all([chat.append(say("1")), chat.append(say("2"))]);

  expect([await on("phone"), await on("phone"), await on("laptop")]).toEqual([[1, 2], [], [1, 2]]);
  await chat.forgetDevice({ member: "bob", device: "phone" });
  expect(await on("phone")).toEqual([1, 2]);

  await run("forget-device laptop --member bob");
  await run("ack r 1 --member bob --device laptop");
  const printed = jsonLines(await run("tail --member bob --device laptop --with-state --json"));
  expect(printed).toMatchObject([
    { type: "room", room: { name: "r", metadata: "" } },
    { type: "message", seq: 2 },
    { type: "cursor", cursor: { member: "bob", deliveredSeq: 2 } },
  ]);
  expect(await on("laptop")).toEqual([]);
  expect(await run("tail r --device laptop")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("needs a --member"),
  });
});

test("a loop with state learns what changed while its connection was down", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.append(say("1"));
  const proxy = await proxyTo(scope, server);
  const far = chatClient(scope, { address: proxy.address });
  const { seen } = follow(far.subscribe({ room: "r", member: "bob", withState: true }, { ack: "manual" }));
  await expect.poll(() => seen.at(-1)).toEqual({ type: "caught_up" });

  proxy.cut();
  const { cursor } = await chat.ack({ room: "r", member: "ann", readSeq: 1 });
  const room = await chat.closeRoom({ room: "r" });
  proxy.mend();

  await expect
    .poll(() => seen.slice(3))
    .toEqual([
      { type: "room", room },
      { type: "cursor", cursor },
    ]);
  expect(await chat.ack(seen.at(-1).cursor)).toMatchObject({ advanced: false });
});
