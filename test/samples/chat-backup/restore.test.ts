import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect } from "vitest";
import { fileOf, run } from "../../backup/support.js";
import { BACK_ENDS, exportText, importText, startChat } from "../../chat/support.js";
import { PATIENT } from "../../cluster/support.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { expectFormat2 } from "../chat-format-2.js";
import { asVersionOf } from "../plane-text.js";

const samples = join(repoRoot, "test/samples");
const dir = join(samples, "chat-backup/v1");

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("a backup of format 1 restores whole, and is known for the same when restored again", async ({
    scope,
  }) => {
    const to = await startChat(scope, backEnd, PATIENT);
    expect(await run(scope, to, "restore", dir)).toEqual({
      code: 0,
      stdout: "restored 3 rooms and 1 group\n",
      stderr: "",
    });
    for (const room of ["@zoë:example.org", "team/design", "team/reopened"]) {
      const saved = gunzipSync(readFileSync(fileOf(dir, room))).toString();
      expect(asVersionOf(saved, await exportText(to.chat, room))).toBe(saved);
    }
    const again = JSON.parse((await run(scope, to, "restore", dir, "--json")).stdout);
    expect(again).toMatchObject({ existingRooms: 3, changedRooms: 0, existingGroups: 1 });
    await expectFormat2(scope, to.service);
  });

  test("plane text of versions 1 and 2 imports whole, and is exported in version 3", async ({ scope }) => {
    const { chat } = await startChat(scope, backEnd);
    for (const version of [1, 2]) {
      const room = `v${version}`;
      const text = readFileSync(join(samples, "chat-embedded", room, "expected-plane.txt"), "utf8");
      expect(text).toMatch(new RegExp(`^meta:format\t${version}\n`));
      await importText(chat, room, text);
      const exported = await exportText(chat, room);
      expect(exported).toMatch(/^meta:format\t3\n/);
      expect(asVersionOf(text, exported)).toBe(text);
      expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    }
  });
});
