import { once } from "node:events";
import { describe, expect } from "vitest";
import {
  appendAll,
  BACK_ENDS,
  eraseMember,
  exportText,
  fetchAll,
  importText,
  keyed,
  message,
  startChat,
} from "../chat/support.js";
import { PATIENT } from "../cluster/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { run } from "./support.js";

const ROWS = { ...PATIENT, allow_erase: true };
const room = "r";
const COUNT = 400;
const bodyOf = (n) => `<${n}>`.padEnd(10_000, ".");
const appendOf = (n, name = room) => message(name, bodyOf(n), { idempotencyKey: `k${n}` });

/** Far more than flow control lets a server send to a reader that waits. */
async function largeRoom(chat) {
  await chat.openRoom({ room, members: ["alice", "bob"] });
  await appendAll(
    chat,
    range(1, COUNT).map((n) => appendOf(n)),
    50,
  );
}

/** Exports the room, and runs `meanwhile` once the first row has come, with the export held up. */
async function exportAround(chat, meanwhile) {
  const stream = chat.exportRoom({ room });
  const chunks = [];
  let held;
  stream.on("data", ({ chunk, exportedSeq }) => {
    chunks.push(chunk);
    if (held || !exportedSeq) return;
    stream.pause();
    held = meanwhile().finally(() => stream.resume());
  });
  await once(stream, "end");
  await held;
  return Buffer.concat(chunks).toString();
}

async function copyOf(chat, text) {
  const made = await importText(chat, "copy", text);
  expect(await chat.auditRoom({ room: "copy" })).toEqual({ ok: true, problems: [] });
  return { ...made.room, messages: await fetchAll(chat, "copy") };
}

const deletedSeqs = (messages) => messages.filter(({ deleted }) => deleted).map(({ seq }) => seq);

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("an export is whole while messages and members are erased, and holds nothing erased before it", async ({
    scope,
  }) => {
    const { chat, connect } = await startChat(scope, backEnd, { ...ROWS, page_bytes_max: 50_000 });
    await largeRoom(chat);
    await chat.append(message(room, "edit of 1", { replacesSeq: 1 }));
    await chat.append(message(room, "of bob", { sender: "bob" }));
    await chat.eraseMessages({ room, seqs: [300] });

    const text = await exportAround(connect(), async () => {
      await chat.append(message(room, "later"));
      await chat.eraseMessages({ room, seqs: [1, 399] });
      await eraseMember(chat, { member: "bob" });
    });
    expect(text).not.toContain(Buffer.from("<300>").toString("hex"));
    const { headSeq, messages } = await copyOf(chat, text);
    expect([headSeq, deletedSeqs(messages)]).toEqual([402, [300, 399, 401, 402]]);
    for (const { seq, deleted, body } of messages) if (!deleted) expect(`${body}`).toBe(bodyOf(seq));
  });

  test("an export holds no mention, reaction or cursor that was erased before its turn", async ({
    scope,
  }) => {
    const { chat, connect } = await startChat(scope, backEnd, { ...ROWS, page_bytes_max: 50_000 });
    await largeRoom(chat);
    await chat.updateMember({ room, member: "bob", metadata: Buffer.from("secret") });
    const react = (sender, body, reactsToSeq) => chat.append(message(room, body, { sender, reactsToSeq }));
    await chat.append(message(room, "reply", { parentSeq: 1, mentions: ["bob", "carol"] }));
    await react("bob", "secret", 300);
    await react("alice", "secret", 1);
    await chat.deleteMessage({ room, seq: (await react("alice", "+", 300)).seq });
    await react("alice", "+", 300);

    const text = await exportAround(connect(), async () => {
      await eraseMember(chat, { member: "bob" });
      await chat.trimRoom({ room, throughSeq: 2 });
    });
    expect(text.match(new RegExp(`^.{0,99}(bob|${Buffer.from("secret").toString("hex")})`, "gm"))).toBe(null);
    const { messages } = await copyOf(chat, text);
    expect(deletedSeqs(messages)).toEqual([402, 403, 404]);
    expect(messages[400]).toMatchObject({ parentSeq: 1, mentions: ["carol"] });
    const page = await chat.fetch({ room: "copy", timeline: true, afterSeq: 299, limit: 1 });
    expect(page.messages).toMatchObject([{ reactions: [{ body: Buffer.from("+"), count: 1 }] }]);
  });

  test.for([
    ["behind it", 2, 1, [2, 390]],
    ["past it", 380, 381, [390]],
    ["past its head", 401, 401, []],
  ])(
    "an export is whole when a trim and a compaction go %s",
    async ([, throughSeq, first, deleted], { scope }) => {
      // The import has staged some rows by the time that it learns of the trim.
      const store = await startChat(scope, backEnd, {
        ...ROWS,
        page_bytes_max: 50_000,
        commit_bytes_max: 30_000,
      });
      const { chat, connect } = store;
      await largeRoom(chat);
      for (const seq of [2, 390]) await chat.deleteMessage({ room, seq });

      const text = await exportAround(connect(), async () => {
        await chat.append(keyed(room, "later"));
        await chat.trimRoom({ room, throughSeq });
        expect(await run(scope, store, "compact")).toMatchObject({ code: 0 });
      });
      const copy = await copyOf(chat, text);
      expect(copy).toMatchObject({
        firstSeq: first,
        headSeq: COUNT,
        bodyBytes: COUNT * 10_000,
        erasedBytes: 0,
      });
      expect(deletedSeqs(copy.messages)).toEqual(deleted);
      for (const n of [1, 200, 400])
        expect(await chat.append(appendOf(n, "copy"))).toMatchObject({ seq: n, duplicate: true });
    },
  );

  test("a row that is erased when a part of it has been sent is still one row", async ({ scope }) => {
    const { chat, connect } = await startChat(scope, backEnd, { ...ROWS, page_bytes_max: 20_000 });
    await chat.openRoom({ room });
    await chat.append(message(room, Buffer.alloc(1_000_000, 7)));
    const text = await exportAround(connect(), () => chat.eraseMessages({ room, seqs: [1] }));
    expect(await copyOf(chat, text)).toMatchObject({ headSeq: 1, bodyBytes: 1_000_000 });
  });

  test("a backup is whole while erasures and trims never pause", async ({ scope }) => {
    const store = await startChat(scope, backEnd, { ...ROWS, page_size_max: 20 });
    const { chat } = store;
    await chat.openRoom({ room });
    await appendAll(
      chat,
      range(1, 20_000).map((n) => keyed(room, `${n}`)),
    );
    let erasing = true;
    const erasures = (async () => {
      for (let n = 1; erasing; n++) {
        await chat.eraseMessages({ room, seqs: [20_001 - n] });
        await chat.trimRoom({ room, throughSeq: n });
      }
    })();
    const dir = scope.tempDir();
    const backup = await run(scope, store, "backup", dir);
    erasing = false;
    await erasures;
    expect(backup).toMatchObject({ code: 0, stderr: "" });

    const to = await startChat(scope);
    expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0, stderr: "" });
    expect(await to.chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    expect(await exportText(to.chat, room)).toContain("q:n\t20000\n");
  });
});
