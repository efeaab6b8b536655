import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect } from "vitest";
import { BACK_ENDS, exportText, follow, importText, message, startChat } from "../../chat/support.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { asVersionOf } from "../plane-text.js";

const read = (path) => readFileSync(join(repoRoot, "test/samples", path));
/** Commit d572f7d exported the files in v1/. */
const ofVersion1 = (room) => [room, 1, `${gunzipSync(read(`plane-text/v1/${room}.txt.gz`))}`];
const SAMPLES = [
  ...["closed", "empty", "r"].map(ofVersion1),
  ["devices", 2, `${read("chat-embedded/v2/expected-plane.txt")}`],
];

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("plane text of versions 1 and 2 imports whole, and is exported in version 3", async ({ scope }) => {
    const { chat } = await startChat(scope, backEnd);
    for (const [room, version, text] of SAMPLES) {
      expect(text).toMatch(new RegExp(`^meta:format\t${version}\n`));
      await importText(chat, room, text);
      const exported = await exportText(chat, room);
      expect(exported).toMatch(/^meta:format\t3\n/);
      expect(asVersionOf(text, exported)).toBe(text);
      expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    }

    const member = "bob";
    expect((await chat.listInbox({ member })).cursors.map(({ room }) => room)).toEqual([
      "closed",
      "empty",
      "r",
    ]);
    const phone = await follow(chat.subscribe({ room: "r", member, device: "phone" })).caughtUp();
    expect([phone.seqs()[0], phone.seqs().at(-1)]).toEqual([21, 60]);
    expect(await chat.append(message("r", "1", { idempotencyKey: "k1" }))).toMatchObject({
      seq: 1,
      duplicate: true,
    });
    await expect(chat.append(message("closed", "more"))).rejects.toMatchObject({ reason: "ROOM_CLOSED" });
  });
});
