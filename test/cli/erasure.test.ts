import { afterAll, beforeAll, expect } from "vitest";
import { all, bodies, chatClient, say } from "../client/support.js";
import { Child } from "../support/child.js";
import { Scope } from "../support/scope.js";
import { postroomBin, startService } from "../support/service.js";
import { test } from "../support/test.js";
import { commandsOf, jsonLines } from "./support.js";

const DAY_MS = 86_400_000;

const shared = new Scope();
let server;
let chat;
let run;
beforeAll(async () => {
  server = await startService(shared, "chat-store", { allow_erase: true, page_size_default: 2 });
  chat = chatClient(shared, { address: server.address });
  run = commandsOf(shared, "chat", server);
});
afterAll(() => shared.close());

/** Imports a room with one message of one byte for each age. */
function roomAged(room, agesInDays) {
  const rows = agesInDays.map((days, at) => `q:${at}\tm|${at + 1}|${Date.now() - days * DAY_MS}|1|ann|78\n`);
  const totals = `q:n\t${rows.length}\nmeta:bytes\t${rows.length}\n`;
  return chat.importRoom({ room, chunks: Buffer.from(rows.join("") + totals) });
}

/** Runs a command on a terminal of its own, and types the answer once it asks. */
async function answering(scope, words, answer) {
  const command = `"$NODE" "$POSTROOM" chat ${words} --address ${server.address}`;
  const env = { NODE: process.execPath, POSTROOM: postroomBin, SHELL: "/bin/sh" };
  const child = new Child(scope, "script", ["-qec", command, "/dev/null"], { env });
  await child.printed(/\[y\/N\]/);
  child.process.stdin.write(`${answer}\n`);
  return { code: await child.exited, screen: child.stdout };
}

test("on a terminal it shows progress, says what would go, and erases only after a yes", async ({
  scope,
}) => {
  await chat.openRoom({ room: "asked" });
  await chat.append(say("hello", { room: "asked", sender: "zoe" }));

  const declined = await answering(scope, "erase-member zoe", "");
  expect(declined.code).toBe(1);
  expect(declined.screen).toMatch(
    /searched.*This would erase zoe: 1 message \(5 bytes\).*Nothing was changed/s,
  );
  expect(await bodies(chat, "asked")).toEqual(["hello"]);

  const agreed = await answering(scope, "erase-member zoe", "y");
  expect(agreed).toMatchObject({ code: 0, screen: expect.stringContaining("erased zoe: 1 message") });
  expect(await bodies(chat, "asked")).toEqual([""]);
});

test("a script erases only with --yes, and --dry-run changes nothing", async () => {
  await roomAged("scripted", [3, 2, 1]);
  const before = await chat.getRoom({ room: "scripted" });
  const commands = ["erase scripted 2 3", "trim scripted --through 1", "destroy scripted"];

  const unasked = await Promise.all([...commands, "erase-member ann"].map((words) => run(words)));
  for (const outcome of unasked)
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining("add --yes") });
  const dry = await Promise.all(commands.map((words) => run(`${words} --dry-run`)));
  expect(dry.map(({ stdout }) => stdout)).toEqual([
    "would erase 2 messages (2 bytes) in scripted\n",
    "would trim 1 message (1 byte) from scripted\n",
    "would destroy scripted, with 3 messages (3 bytes)\n",
  ]);
  expect(await chat.getRoom({ room: "scripted" })).toEqual(before);

  const printed = [];
  for (const words of [...commands, "destroy scripted"]) printed.push((await run(`${words} --yes`)).stdout);
  expect(printed).toEqual([
    "erased 2 messages (2 bytes) in scripted\n",
    "trimmed 1 message (1 byte) from scripted\n",
    "destroyed scripted, with 2 messages (0 bytes)\n",
    "destroyed nothing: scripted is gone already\n",
  ]);
});

test("a trim by age reaches every room under a prefix, and no other", async () => {
  const ages = { "help-1": [100, 95, 5], "help-2": [200], "help-3": [1], "help-4": [], helper: [100] };
  for (const [room, days] of Object.entries(ages)) await roomAged(room, days);

  expect(jsonLines(await run("trim --prefix help- --older-than 90d --yes --json"))).toEqual([
    { searchedRooms: 4, changedRooms: 2, trimmedCount: 3, trimmedBytes: 3, dryRun: false },
  ]);
  const rooms = await all(chat.listRooms({ prefix: "help" }));
  expect(rooms.map(({ firstSeq }) => firstSeq)).toEqual([3, 2, 1, 1, 1]);
});

test("history says so when a trim took messages that it was to go on with", async () => {
  await roomAged("behind", [4, 3, 2, 1]);
  await chat.trimRoom({ room: "behind", throughSeq: 2 });

  const [behind, level] = await Promise.all([1, 2].map((seq) => run(`history behind --after ${seq} --json`)));
  expect(behind.stderr).toBe("behind was trimmed through seq 2\n");
  expect(level.stderr).toBe("");
  for (const outcome of [behind, level]) expect(jsonLines(outcome)).toMatchObject([{ seq: 3 }, { seq: 4 }]);
});

test("a script can give --yes to compact, as to the commands that ask", async () => {
  expect(await run("compact --yes")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^compacted/) });
});
