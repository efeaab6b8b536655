import { appendFileSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { spoilEntries } from "../chat/spoil.js";
import { filledRoom, message, startChat } from "../chat/support.js";
import { postroom } from "../cli/support.js";
import { test } from "../support/test.js";
import { backedUp, contentsOf, fileOf, roomNames, run } from "./support.js";

const check = (scope, dir) => postroom(scope, ["chat", "restore", dir, "--check"]);

test("a missing, cut or changed file is named, and the rest is restored", async ({ scope }) => {
  const { from, dir } = await backedUp(scope, ["changed", "cut", "good", "longer", "missing"]);
  const [changed, cut, longer, missing] = ["changed", "cut", "longer", "missing"].map((room) =>
    fileOf(dir, room),
  );
  const whole = [changed, cut, longer].map((file) => [file, readFileSync(file)]);
  // The byte is in gzip's header, which its own checksum does not cover.
  writeFileSync(changed, readFileSync(changed).fill(7, 5, 6));
  truncateSync(cut, 20);
  appendFileSync(longer, "\n");
  rmSync(missing);
  const to = await startChat(scope);

  for (const { code, stderr } of [await check(scope, dir), await run(scope, to, "restore", dir)]) {
    expect(code).toBe(1);
    expect(stderr).toContain(`the room "changed": ${changed} has been changed`);
    expect(stderr).toContain(`the room "cut": ${cut} is cut short, at 20 of`);
    expect(stderr).toContain(`the room "longer": ${longer} has been changed`);
    expect(stderr).toContain(`the room "missing": ${missing} is missing`);
  }
  expect(await roomNames(to.chat)).toEqual(["good"]);
  expect((await to.chat.listGroups({})).groups).toMatchObject([{ name: "push", lag: 0 }]);

  for (const [file, bytes] of whole) writeFileSync(file, bytes);
  expect(await run(scope, to, "restore", dir, "--skip", "missing")).toMatchObject({
    code: 0,
    stdout: "restored 3 rooms and 0 groups\nthere already, and left alone: 1 room and 1 group\n",
  });
  const contents = await contentsOf(from.chat);
  contents.delete("missing");
  expect(await contentsOf(to.chat)).toEqual(contents);
});

test("--skip leaves out a room and --skip-group a group, though they share a name", async ({ scope }) => {
  const { dir } = await backedUp(scope, ["push"]);
  const restored = async (flag) =>
    (await run(scope, await startChat(scope), "restore", dir, flag, "push")).stdout;

  expect(await restored("--skip")).toBe("restored 0 rooms and 1 group\n");
  expect(await restored("--skip-group")).toBe("restored 1 room and 0 groups\n");
});

test("a manifest that is cut, changed, absent or of a newer format restores nothing", async ({ scope }) => {
  const { dir } = await backedUp(scope, ["a", "b"]);
  const path = join(dir, "manifest.jsonl");
  const text = readFileSync(path, "utf8");
  const to = await startChat(scope);
  const cases = [
    [text.replace(/.*\n$/, ""), `${path} is damaged: it is cut short`],
    [text.slice(0, -9), `${path} is damaged: line 5 is cut short or changed`],
    [text.replace('"room":"b"', '"room":"c"'), `${path} is damaged: its lines have been changed`],
    [text.replace('"path":"', '"path":"../'), `${path} is damaged: line 2`],
    [
      text.replace("backup/1", "backup/2"),
      '"postroom-chat-backup/2", but this release reads postroom-chat-backup/1',
    ],
    [undefined, `${dir} holds no backup: manifest.jsonl is missing`],
  ];
  for (const [content, problem] of cases) {
    if (content === undefined) rmSync(path);
    else writeFileSync(path, content);
    expect(await run(scope, to, "restore", dir)).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(problem),
    });
  }
  expect(await roomNames(to.chat)).toEqual([]);

  writeFileSync(path, `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`);
  expect(await check(scope, dir)).toEqual({
    code: 0,
    stdout: "found 2 rooms and 1 group intact\n",
    stderr: "",
  });
});

test("a backup refuses a folder that holds a backup or anything else, and leaves it alone", async ({
  scope,
}) => {
  const { from, dir } = await backedUp(scope, []);
  const other = scope.tempDir();
  writeFileSync(join(other, "rooms"), "mine");
  for (const [folder, problem] of [
    [dir, "already holds a backup"],
    [other, 'already holds "rooms"'],
    [join(other, "rooms"), "a file of that name is in the way"],
  ]) {
    expect(await run(scope, from, "backup", folder)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(problem),
    });
  }
  expect(readdirSync(other)).toEqual(["rooms"]);
  expect(await check(scope, dir)).toMatchObject({ code: 0 });
});

test("a restore changes no room that the store has, and names those without the backup's history", async ({
  scope,
}) => {
  const rooms = ["acked", "behind", "forked", "later", "same"];
  const { from, dir } = await backedUp(scope, rooms);
  const to = await startChat(scope);
  await filledRoom(to.chat, "namesake", 9);
  await run(scope, to, "restore", dir);
  await to.chat.ack({ room: "acked", member: "bob", readSeq: 1 });
  for (const room of ["forked", "later"]) await to.chat.append(message(room, "here"));
  await filledRoom(from.chat, "namesake", 3);
  for (const room of ["behind", "forked"]) await from.chat.append(message(room, "there"));
  const newer = scope.tempDir();
  await run(scope, from, "backup", newer);
  const before = await contentsOf(to.chat);

  const { code, stdout, stderr } = await run(scope, to, "restore", newer, "--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ rooms: 0, existingRooms: 3, changedRooms: 2, failed: 3 });
  for (const room of ["behind", "forked", "namesake"])
    expect(stderr).toMatch(new RegExp(`the room "${room}": .*without the backup's history`));
  expect(await contentsOf(to.chat)).toEqual(before);
});

test("a damaged room is named and left out, and the rest is a backup", async ({ scope }) => {
  const from = await startChat(scope);
  for (const room of ["bad", "good"]) await filledRoom(from.chat, room, 3);
  await from.chat.deleteMessage({ room: "bad", seq: 1 });
  await from.service.child.kill("SIGTERM");
  await spoilEntries(from.service, "bad", "t");
  await from.service.start();
  const dir = scope.tempDir();

  expect(await run(scope, from, "backup", dir)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/the room "bad" is left out: .*\nthe backup lacks 1 damaged room\n$/),
  });
  expect(await check(scope, dir)).toEqual({
    code: 0,
    stdout: "found 1 room and 0 groups intact\n",
    stderr: expect.stringContaining('the backup lacks the room "bad"'),
  });
});
