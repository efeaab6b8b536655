import { describe, expect } from "vitest";
import { BACK_ENDS, exportText, importText, startChat } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { addConversation, conversationOf, RETENTION_MS } from "./conversations.js";
import { run } from "./support.js";

/** A file from rows such as "bob 2b reaction=1", each a sender, a body in hex and more lines about the row. */
function fileOf(rows, ...last) {
  const parts = rows.map((row) => row.split(" "));
  const lines = parts.flatMap(([sender, hex, ...more], at) => [
    `q:${at}\tm|${at + 1}|1|1|${sender}|${hex}`,
    ...more.map((line) => line.replace("=", `:${at + 1}\t`)),
  ]);
  const bytes = parts.reduce((sum, [, hex]) => sum + hex.length / 2, 0);
  return [...lines, ...last, `q:n\t${rows.length}`, `meta:bytes\t${bytes}`].join("\n");
}

const [FIRST, LIKE, REPLY] = ["a 00", "b 2b reaction=1", "b 00 reply=1"];
const LIMITS = {
  message_mentions_max: 1,
  reaction_bytes_max: 1,
  reaction_bodies_max: 2,
  member_metadata_bytes_max: 1,
};
const BAD_FILES = [
  [fileOf([FIRST, "a 00 reply=2"]), 3, "an earlier seq"],
  [fileOf([FIRST, "a 2b reaction=3", FIRST]), 3, "an earlier seq"],
  [fileOf([FIRST, "a 00 edit=1", "a 00 reply=2"]), 5, "an edit itself"],
  [fileOf([FIRST, "a 00 edit=1", "a 2b reaction=2"]), 5, "an edit itself"],
  ...["edit", "reply", "reaction"].map((tag) => [fileOf([FIRST, LIKE, `b 2b ${tag}=2`]), 5, "is a reaction"]),
  [fileOf([FIRST, REPLY, "a 00 reply=2"]), 5, "a reply itself"],
  [fileOf([FIRST, `${REPLY} reaction=1`]), 4, "only one"],
  [fileOf([FIRST, REPLY], "mention:1\tc"), 4, "straight after"],
  [fileOf([FIRST, `${LIKE} mention=c`]), 4, "no mentions"],
  [fileOf([FIRST, "b 2b mention=c reaction=1"]), 4, "no mentions"],
  [fileOf([FIRST, "b  reaction=1"]), 3, "must not be empty"],
  [fileOf(["a 00 mention=c mention=c"]), 3, "already mentions"],
  [fileOf(["a 00 mention=%0A"]), 2, "control character"],
  [fileOf(["  mention=c"], "del:1\t1"), 2, "erased row"],
  [fileOf([FIRST, LIKE, LIKE]), 5, "seq 2 is the same reaction"],
  [fileOf([FIRST, LIKE, LIKE, LIKE], "del:2\t2"), 7, "seq 3 is the same reaction"],
  [fileOf([FIRST, LIKE, LIKE, LIKE], "del:3\t3"), 7, "seq 2 is the same reaction"],
  [fileOf([FIRST, LIKE, LIKE, LIKE], "del:4\t4"), 5, "seq 2 is the same reaction"],
  ["meta:first\t3\nmeta:opened\t2\nq:2\tm|3|1|1|a|\nreply:3\t2\nq:n\t3\nmeta:bytes\t0", 4, "destroyed room"],
  [fileOf([], "muted:b\t1"), 1, "neither joined nor left"],
  [fileOf([], "member_metadata:b\t00", "member_metadata:b\t00"), 2, "already given on line 1"],
  [fileOf(["a 00 mention=c mention=d"]), 3, "message_mentions_max"],
  [fileOf([FIRST, "b 2b2b reaction=1"]), 3, "reaction_bytes_max"],
  [fileOf([FIRST, LIKE, "b 2c reaction=1", "c 2c reaction=1", "b 2d reaction=1"]), 9, "reaction_bodies_max"],
  [fileOf([], "member:b\t1", "member_metadata:b\t0000"), 2, "member_metadata_bytes_max"],
  [fileOf([], "meta:retention_ms\t1"), 1, "allow_erase"],
];

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test.for([
    ["in one step", 2 ** 20],
    ["a row at a time", 1],
  ])(
    "an import %s takes what appends can make, and nothing else",
    async ([, commit_bytes_max], { scope }) => {
      const { chat } = await startChat(scope, store, { ...LIMITS, commit_bytes_max });
      for (const [text, line, problem] of BAD_FILES) {
        const refusal = await importText(chat, "r", text).catch((error) => error);
        expect(refusal.message, text).toMatch(new RegExp(`: line ${line}: .*${problem}`));
      }
      expect((await chat.listRooms()).rooms).toEqual([]);

      const rows = [
        FIRST,
        LIKE,
        LIKE,
        "b 2c reaction=1",
        "b 2d reaction=1",
        "c 2b reaction=1",
        "  reaction=1",
      ];
      const members = range(1, 3).flatMap((n) => [`member:m${n}\t1`, `member_metadata:m${n}\t0${n}`]);
      await importText(chat, "r", fileOf(rows, "del:2\t2", "del:4\t4", "del:7\t7", ...members));
      expect(await chat.auditRoom({ room: "r" })).toEqual({ ok: true, problems: [] });
      expect((await chat.fetch({ room: "r", timeline: true })).messages).toMatchObject([
        { reactions: [{ count: 2 }, { count: 1 }] },
      ]);
      expect((await chat.listInbox({ member: "m3" })).cursors).toMatchObject([
        { metadata: Buffer.from([3]) },
      ]);
    },
  );

  test("a conversation is the same after an import, and after a restore under lower limits", async ({
    scope,
  }) => {
    const from = await startChat(scope, store, { allow_erase: true, commit_bytes_max: 5000 });
    const { chat } = from;
    await addConversation(chat, "r");
    const [before, text] = [await conversationOf(chat, "r"), await exportText(chat, "r")];
    const dir = scope.tempDir();
    expect(await run(scope, from, "backup", dir)).toMatchObject({ code: 0 });

    await importText(
      chat,
      "copy",
      `\ufeff${text.replaceAll("\n", " \r\n\r\n").replaceAll("mention:", "MENTION: ")}`,
    );
    await from.service.restart("SIGKILL");
    expect(await exportText(chat, "copy")).toBe(text);
    expect(await chat.getRoom({ room: "copy" })).toMatchObject({ room: { retentionMs: RETENTION_MS } });
    expect(await conversationOf(chat, "copy")).toEqual(before);

    const to = await startChat(scope, "embedded", { ...LIMITS, reaction_bodies_max: 1 });
    expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0, stderr: "" });
    expect(await exportText(to.chat, "r")).toBe(text);
    expect(await conversationOf(to.chat, "r")).toEqual(before);
  });
});
