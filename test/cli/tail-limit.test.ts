import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { commandsOf, jsonLines, spawnPostroom } from "./support.js";

const delivered = async (chat, member, room = "r") => (await chat.ack({ room, member })).cursor.deliveredSeq;
const seqs = (result) => jsonLines(result).map(({ seq }) => seq);

test("tail --limit prints and acks exactly that many, and the next run goes on from there", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  const run = commandsOf(scope, "chat", server);
  await Promise.all(range(1, 50).map((n) => chat.append(say(`m${n}`))));

  expect(await run("tail r --member bob --limit 3")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^.*m1\n.*m2\n.*m3\n$/),
    stderr: "",
  });
  expect(await delivered(chat, "bob")).toBe(3);
  expect(seqs(await run("tail r --limit 2 --json"))).toEqual([49, 50]);

  // The notice of an earlier message's deletion must not use up the limit, or a script would never get on.
  await chat.deleteMessage({ room: "r", seq: 2 });
  const next = jsonLines(await run("tail r --member bob --limit 1 --follow --json"));
  expect(next.map(({ type, seq }) => `${type} ${seq}`)).toEqual(["deleted 2", "message 4"]);
  expect(await delivered(chat, "bob")).toBe(4);

  expect((await run("tail --help")).stdout).toMatch(/pipe.*--limit/s);
});

test("a limit counts over a whole inbox, and a followed tail ends at its last message", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.openRoom({ room: "s" });
  for (const room of ["r", "s"]) {
    await chat.joinRoom({ room, member: "bob" });
    await Promise.all(range(1, 3).map(() => chat.append(say("old", { room }))));
  }
  const acked = async () => (await delivered(chat, "bob", "r")) + (await delivered(chat, "bob", "s"));

  expect(seqs(await commandsOf(scope, "chat", server)("tail --member bob --limit 4 --json"))).toHaveLength(4);
  expect(await acked()).toBe(4);

  const child = spawnPostroom(scope, `chat tail --member bob -f -n 3 --address ${server.address}`.split(" "));
  await child.printed(/old.*old/s);
  await chat.append(say("new"));
  expect([await child.exited, await acked()]).toEqual([0, 7]);
});

test("SIGTERM ends a tail whose output nobody reads, and it acks only what was written", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.append(say("small"));
  await chat.append(say("x".repeat(1_000_000)));
  const args = ["chat", "tail", "r", "--member", "bob", "--follow", "--address", server.address];
  const { process: tail } = spawnPostroom(scope, args, { fresh: true });
  tail.stdout.pause();
  await expect.poll(() => delivered(chat, "bob")).toBe(1);

  tail.kill("SIGTERM");
  await expect.poll(() => tail.exitCode).toBe(143);
  tail.stdout.resume();
  expect(await delivered(chat, "bob")).toBe(1);
});
