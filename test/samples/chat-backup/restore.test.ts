import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect } from "vitest";
import { fileOf, run } from "../../backup/support.js";
import { BACK_ENDS, exportText, startChat } from "../../chat/support.js";
import { PATIENT } from "../../cluster/support.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { expectFormat2 } from "../chat-format-2.js";
import { asVersionOf } from "../plane-text.js";

const dir = join(repoRoot, "test/samples/chat-backup/v1");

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
});
