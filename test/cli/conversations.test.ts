import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { test } from "../support/test.js";
import { CONTROLS, commandsOf, ESCAPED_CONTROLS, jsonLines, spawnPostroom } from "./support.js";

async function start(scope) {
  const { server, chat } = await startWithRoom(scope, { allow_erase: true });
  await chat.joinRoom({ room: "r", member: "bob" });
  await chat.append(say("lunch?"));
  const run = commandsOf(scope, "chat", server);
  return { server, chat, run, runAll: (...lines) => Promise.all(lines.map((words) => run(words))) };
}

test("replies, reactions, mentions, mute and badges work from the command line", async ({ scope }) => {
  const { run, runAll } = await start(scope);
  await run(`send r ${CONTROLS} --as bob --react-to 1`);

  const [muted] = await runAll(
    `update-member r --as bob --muted --metadata ${CONTROLS}`,
    "send r noon --sender alice --reply-to 1 --mention bob --mention cy",
  );
  const [timeline, thread, badges, conversations] = await runAll(
    "history r --timeline --as bob",
    "history r --thread 1 --json",
    "badges bob cy",
    "conversations bob --unread-only --prefix r",
  );

  expect(muted.stdout).toBe(`bob has muted r\nmetadata: ${ESCAPED_CONTROLS}\n`);
  expect(timeline.stdout.split("  alice ")[1]).toBe(
    `(1 reply; ${ESCAPED_CONTROLS} ×1, yours is 2): lunch?\n`,
  );
  expect(jsonLines(thread)).toMatchObject([{ text: "noon", parentSeq: 1, mentions: ["bob", "cy"] }]);
  expect(badges.stdout).toMatch(/^MEMBER +BADGE +ROOMS\nbob +1 +1\ncy +0 +0\n$/);
  expect(conversations.stdout).toContain("2 (1 mention, muted)");
});

test("tail starts from what was read, and prints signals", async ({ scope }) => {
  const { server, chat, runAll } = await start(scope);
  await chat.append(say("unread"));
  await chat.ack({ room: "r", member: "bob", readSeq: 1 });
  const words = `chat tail --as bob --device web --from-read --follow --address ${server.address}`;
  const tail = spawnPostroom(scope, words.split(" "));
  await expect.poll(() => tail.stdout).toContain("unread");

  const [devices] = await runAll("devices bob", `signal r ${CONTROLS} --sender alice`);

  await expect.poll(() => tail.stdout).toContain(`r signal  alice: ${ESCAPED_CONTROLS}\n`);
  expect(tail.stdout).not.toContain("lunch?");
  expect(devices.stdout).toMatch(/^DEVICE +USED\nweb +\d{4}-/);
});

test("a member's export is a private file, and a retention that would trim at once asks first", async ({
  scope,
}) => {
  const { chat, run, runAll } = await start(scope);
  await chat.deleteMessage({ room: "r", seq: 1 });
  await chat.joinRoom({ room: "r", member: "alice" });
  const folder = scope.tempDir();

  const [, kept, stale, opened] = await runAll(
    `export-member alice --out ${folder}`,
    "update r --retention 90d",
    "update r --metadata new --expected-metadata old",
    "open brief --retention 2w --json",
  );
  const [{ epochMs }] = (await chat.fetch({ room: "r" })).messages;
  await expect.poll(() => Date.now()).toBeGreaterThan(epochMs + 1000);
  const unasked = await run("update r --retention 1s");

  expect(readdirSync(folder)).toEqual(["member_alice.jsonl"]);
  const file = join(folder, "member_alice.jsonl");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(jsonLines({ stdout: readFileSync(file, "utf8") })).toMatchObject([
    { type: "message", room: "r", seq: 1, deleted: true, text: "lunch?" },
    { type: "cursor", room: "r", member: "alice" },
  ]);
  expect(kept.stdout).toContain("messages are kept for 90d");
  expect(jsonLines(opened)).toMatchObject([{ retentionMs: 14 * 86_400_000 }]);
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining("CHAT_RETRY") });
  expect(unasked).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/would trim 1 message .* add --yes/),
  });
  expect(await chat.getRoom({ room: "r" })).toMatchObject({ retentionMs: 90 * 86_400_000, firstSeq: 1 });
});
