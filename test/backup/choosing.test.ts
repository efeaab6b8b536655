import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { BACK_ENDS, bodiesOf, exportText, filledRoom, message, startChat } from "../chat/support.js";
import { PATIENT } from "../cluster/support.js";
import { drain } from "../feed/support.js";
import { test } from "../support/test.js";
import { backedUp, roomNames, run } from "./support.js";

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("a restore names the rooms that were destroyed since, and brings one back only if asked", async ({
    scope,
  }) => {
    const live = await startChat(scope, backEnd, { ...PATIENT, allow_erase: true });
    const { chat } = live;
    for (const room of ["erased", "kept", "mistake", "reopened"]) await filledRoom(chat, room, 3);
    await drain(chat, { group: "push" });
    const dir = scope.tempDir();
    await run(scope, live, "backup", dir);
    for (const room of ["erased", "mistake", "reopened"]) await chat.destroyRoom({ room });
    await chat.openRoom({ room: "reopened" });
    await chat.deleteGroup({ group: "push" });
    expect(await run(scope, live, "compact")).toMatchObject({ code: 0 });

    const { code, stdout, stderr } = await run(scope, live, "restore", dir);
    expect(await roomNames(chat)).toEqual(["kept", "reopened"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^restored 0 rooms and 1 group\n.*\ndestroyed since the backup, and left out: 3 rooms\n$/,
    );
    for (const room of ["erased", "mistake", "reopened"])
      expect(stderr).toContain(`the room "${room}" was destroyed since the backup`);
    await chat.append(message("kept", "new"));
    expect((await drain(chat, { group: "push" })).filter((event) => / \d+$/.test(event))).toContain("kept 4");

    expect(await run(scope, live, "restore", dir, "--bring-back", "mistake")).toMatchObject({ code: 0 });
    expect(await roomNames(chat)).toEqual(["kept", "mistake", "reopened"]);
    expect(await bodiesOf(chat, "mistake")).toEqual(["1", "2", "3"]);
    expect(await run(scope, live, "restore", dir, "--bring-back", "reopened")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/"reopened": .*without the backup's history/),
    });
  });

  test("the server itself refuses to restore a destroyed room, even one destroyed during the import", async ({
    scope,
  }) => {
    const { chat } = await startChat(scope, backEnd, { ...PATIENT, allow_erase: true });
    const room = "r";
    await filledRoom(chat, room, 3);
    const chunk = Buffer.from(await exportText(chat, room));
    const begin = (more) => {
      const stream = chat.importRoom();
      stream.write({ room: "copy", restore: true, chunk, ...more });
      return () => stream.end().response;
    };
    const finishSlow = begin();
    await begin()();
    await chat.destroyRoom({ room: "copy" });

    for (const finish of [finishSlow, begin()])
      await expect(finish()).rejects.toMatchObject({
        reason: "ROOM_NOT_FOUND",
        metadata: { destroyed_ms: expect.stringMatching(/^\d{13}$/) },
      });
    expect(await begin({ bringBack: true })()).toMatchObject({ room: { headSeq: 3 } });
  });
});

test("a room is restored where only an earlier one of its name was destroyed", async ({ scope }) => {
  const to = await startChat(scope, "embedded", { allow_erase: true });
  await to.chat.openRoom({ room: "a" });
  await to.chat.destroyRoom({ room: "a" });
  const { dir } = await backedUp(scope, ["a"]);
  expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0, stderr: "" });
  expect(await roomNames(to.chat)).toEqual(["a"]);
});

test("a prefix or a name that matches nothing is refused before anything is done", async ({ scope }) => {
  const { from, dir } = await backedUp(scope, ["support-1", "sales-1"]);
  const to = await startChat(scope);
  for (const flags of [
    ["--prefix", "suport-"],
    ["--check", "--prefix", "suport-"],
    ["--skip", "sales-1", "--skip", "suport-1"],
    ["--skip-group", "support-1"],
    ["--bring-back", "push"],
    ["--prefix", "sales-", "--bring-back", "support-1"],
  ]) {
    expect(await run(scope, to, "restore", dir, ...flags)).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(`matches ${flags.at(-2)} "${flags.at(-1)}"\n`),
    });
  }
  expect(await roomNames(to.chat)).toEqual([]);

  const unmade = join(scope.tempDir(), "new");
  expect(await run(scope, from, "backup", unmade, "--prefix", "suport-")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('matches --prefix "suport-"'),
  });
  expect(existsSync(unmade)).toBe(false);
});
