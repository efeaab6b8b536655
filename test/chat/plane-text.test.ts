import fc from "fast-check";
import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import {
  appendAll,
  BACK_ENDS,
  exportText,
  fetchAll,
  filledRoom,
  follow,
  importText,
  message,
  startChat,
} from "./support.js";

const MINIMAL = [
  "q:0\tm|1|1767225600000|1|alice|6869",
  "q:1\tm|2|1767225600001|6|auth0%7C42|00ff",
  "q:n\t2",
  "meta:bytes\t4",
  "cur:bob\t2",
  "del:1\t2",
  "",
].join("\n");

const withLine = (after, line) => MINIMAL.split("\n").toSpliced(after, 0, line).join("\n");

const BAD_FILES = [
  ["", 1, "no q:n line"],
  [MINIMAL.slice(0, 40), 2, "a row must be"],
  [MINIMAL.replace("6869", "686"), 1, "hex"],
  [MINIMAL.replace("6869", "68zz"), 1, "hex"],
  [MINIMAL.replace("m|2|", "m|3|"), 2, "must hold seq 2"],
  [MINIMAL.replace("q:1\tm|2|", "q:2\tm|3|"), 2, "row 1 must come next"],
  [MINIMAL.replace("600001", "599999"), 2, "earlier"],
  [MINIMAL.replace("|6|", "|7|"), 2, "kind is 7"],
  [MINIMAL.replace("%7C", "%0A"), 2, "control character"],
  [MINIMAL.replace("%7C", "%zz"), 2, "percent-encoding"],
  [MINIMAL.replace("q:n\t2", "q:n\t3"), 3, "the file has 2 rows"],
  [MINIMAL.replace("bytes\t4", "bytes\t5"), 4, "the file has 4 bytes"],
  [MINIMAL.replace("bob\t2", "bob\t3"), 5, "past the last seq"],
  [MINIMAL.replace("del:1\t2", "del:3\t3"), 6, "past the last seq"],
  [MINIMAL.replaceAll("\n", "\r"), 1, "CR alone"],
  [MINIMAL.replaceAll("\t", "    "), 1, "no tab"],
  [`${MINIMAL}del:1\t1`, 7, "deleted twice"],
  [`${MINIMAL}cur:bob\t1`, 7, "already given on line 5"],
  [`${MINIMAL}read:eve\t1`, 7, "past the delivered"],
  [`${MINIMAL}key:1\tk`, 7, "straight after"],
  [`${MINIMAL}colour\tred`, 7, "none of"],
  [`meta:format\t4\n${MINIMAL}`, 1, "format version 4, but this release reads up to 3"],
  [`${MINIMAL}member:bob\t1\nleft:bob\t1`, 8, "both joined and left"],
  [`${MINIMAL}hidden:bob\t3`, 7, "past the last seq"],
  [`${MINIMAL}meta:opened\t1`, 7, "less than the first seq"],
  [`${MINIMAL}trimmed_key:1\t!k`, 7, "less than that"],
  ["meta:first\t3\ntrimmed_key:1\t!k\ntrimmed_key:2\t!k", 3, "already used this key"],
  [`${MINIMAL}meta:restart\t1`, 7, "no q:n line"],
  [`${MINIMAL}silent:1\t1`, 7, "straight after"],
  [withLine(2, "edit:2\t2"), 3, "an earlier seq"],
  [withLine(2, "edit:2\t1"), 3, "another sender"],
  [withLine(2, "edit:2\t1").replace("auth0%7C42", "alice"), 3, "its edit is not"],
  ["q:0\tm|1|1|1|a|\nq:1\tm|2|1|1|a|\nedit:2\t1\nq:2\tm|3|1|1|a|\nedit:3\t2", 5, "an edit itself"],
  ["q:0\tm|1|1|1||\nq:n\t1\nmeta:bytes\t0", 3, "no del line"],
  [MINIMAL.replace("alice", ""), 1, "must not be empty"],
  [`${MINIMAL}meta:first\t2`, 7, "before the rows"],
  [`meta:first\t0\n${MINIMAL}`, 1, "from 1 to"],
  [`meta:first\t2\n${MINIMAL.slice(MINIMAL.indexOf("q:1"))}`, 6, "from 2 to"],
  [`${MINIMAL}device:eve/phone\t1`, 7, "past the delivered"],
  [`${MINIMAL}device:bob\t1`, 7, "<member>/<device>"],
  [`${MINIMAL}start:bob\t3`, 7, "past the last seq"],
  [`${MINIMAL}metadata:1\t00`, 7, "part 0"],
  ["q:0\tm|1|1|1|a|\nkey:1\tk\nq:1\tm|2|1|1|a|\nkey:2\tk", 4, "already used this key"],
  [Buffer.from(`\ufeff${MINIMAL}`, "utf16le"), 1, "not UTF-8"],
];

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a round trip loses nothing", async ({ scope }) => {
    const { service, chat } = await startChat(scope, store, { commit_bytes_max: 100_000, page_size_max: 50 });
    await chat.openRoom({ room: "from" });
    const appends = range(1, 600).map((n) =>
      message("from", Buffer.alloc(n === 7 ? 1024 * 1024 : n % 50, n), {
        sender: "a|b %😀",
        idempotencyKey: n % 5 ? `k ${n}` : "",
      }),
    );
    await appendAll(chat, appends);
    for (const seq of range(1, 60).reverse()) await chat.deleteMessage({ room: "from", seq });
    await chat.joinRoom({ room: "from", member: "@zoë:example.org" });
    await chat.ack({ room: "from", member: "bob", deliveredSeq: 600, readSeq: 9 });
    const { room } = await chat.closeRoom({ room: "from" });

    const text = await exportText(chat, "from");
    expect(await importText(chat, "to", text)).toEqual({ room: { ...room, name: "to" } });
    await service.restart("SIGKILL");
    expect(await exportText(chat, "to")).toBe(text);
    expect(JSON.stringify(await fetchAll(chat, "to"))).toBe(JSON.stringify(await fetchAll(chat, "from")));
    expect(await chat.auditRoom({ room: "to" })).toEqual({ ok: true, problems: [] });
    expect(await chat.append({ ...appends[100], room: "to" })).toMatchObject({ seq: 101, duplicate: true });
    expect((await chat.listInbox({ member: "@zoë:example.org" })).cursors).toMatchObject([
      { room: "from" },
      { room: "to", unread: 540 },
    ]);
    expect(
      (await follow(chat.subscribe({ room: "to", member: "bob" })).caughtUp()).deletedSeqs(),
    ).toHaveLength(60);
  });

  test("a round trip keeps edits, settings, devices, erasures and trims", async ({ scope }) => {
    const rows = { allow_erase: true, commit_bytes_max: 20_000, room_msgs_cliff: 100 };
    const { service, chat } = await startChat(scope, store, rows);
    const [room, member] = ["from", "b/ob"];
    await chat.openRoom({ room, members: [member], metadata: Buffer.alloc(3000, "title") });
    await chat.updateRoom({ room, msgsCliff: 1000, bytesCliff: Number.MAX_SAFE_INTEGER });
    const appends = range(1, 400).map((n) =>
      message(room, `${n}`, {
        idempotencyKey: `k${n}`,
        silent: n % 7 === 0,
        replacesSeq: n > 350 ? (n - 350) * 6 : 0,
      }),
    );
    await appendAll(chat, appends);
    await chat.ack({ room, member, device: "pho/ne", deliveredSeq: 390, readSeq: 150 });
    await chat.deleteMessage({ room, seq: 240 });
    await chat.eraseMessages({ room, seqs: [2, 246, 247, 400] });
    await chat.trimRoom({ room, throughSeq: 130 });
    await chat.updateRoom({ room, msgsCliff: 5 });
    const copy = async (name) => {
      const text = await exportText(chat, room);
      expect((await importText(chat, name, text)).room).toEqual({
        ...(await chat.getRoom({ room })).room,
        name,
      });
      expect(await exportText(chat, name)).toBe(text);
      expect(await chat.auditRoom({ room: name })).toEqual({ ok: true, problems: [] });
    };

    await copy("to");
    await service.restart("SIGKILL");
    expect(await chat.fetch({ room: "to", limit: 1000 })).toEqual(await chat.fetch({ room, limit: 1000 }));
    const [from, to] = (await chat.listConversations({ member })).conversations;
    expect(to).toMatchObject({
      cursor: { ...from.cursor, room: "to", badge: 168 },
      lastMessage: { seq: 349 },
    });
    const firstFor = async (device) =>
      (await follow(chat.subscribe({ room: "to", member, device })).caughtUp()).seqs()[0];
    expect([await firstFor("pho/ne"), await firstFor("laptop")]).toEqual([391, 131]);
    expect(await chat.append({ ...appends[246], room: "to" })).toMatchObject({ seq: 247, duplicate: true });
    // Seq 6 is trimmed, and seq 351 is its edit.
    await chat.deleteMessage({ room: "to", seq: 6 });
    expect((await chat.fetch({ room: "to", afterSeq: 350, limit: 1 })).messages).toMatchObject([
      { deleted: true },
    ]);

    await chat.trimRoom({ room, throughSeq: 400 });
    await copy("empty");
  });

  test("an export taken during writes is one moment", async ({ scope }) => {
    const { chat } = await startChat(scope, store, { page_size_max: 5, journal_bytes_max: 2000 });
    await filledRoom(chat, "r", 500);
    let writing = true;
    const writes = (async () => {
      while (writing) {
        const { seq } = await chat.append(message("r", "more"));
        await Promise.all([
          chat.ack({ room: "r", member: "bob", readSeq: seq }),
          chat.deleteMessage({ room: "r", seq }),
        ]);
      }
    })();
    for (const copy of ["a", "b", "c", "d"]) {
      const { room } = await importText(chat, copy, await exportText(chat, "r"));
      expect([0, 1]).toContain(room.headSeq - 500 - room.deletedCount);
    }
    writing = false;
    await writes;
  });

  test("a bad file names its line and leaves no room behind", async ({ scope }) => {
    const { chat } = await startChat(scope, store, {
      commit_bytes_max: 1,
      room_bytes_cliff: 5,
      body_bytes_max: 8,
    });
    for (const [text, line, problem] of BAD_FILES) {
      const refusal = await importText(chat, "r", text).catch((error) => error);
      expect(refusal.message).toMatch(new RegExp(`: line ${line}: .*${problem}`));
    }
    await expect(importText(chat, "r", MINIMAL.replace("00ff", "00ff00ff"))).rejects.toMatchObject({
      reason: "ROOM_BYTES_CLIFF",
    });
    await expect(importText(chat, "r", "0".repeat(10_000))).rejects.toMatchObject({
      reason: "BODY_TOO_LARGE",
    });
    expect((await chat.listRooms()).rooms).toEqual([]);

    await importText(chat, "r", MINIMAL);
    await expect(importText(chat, "r", MINIMAL)).rejects.toMatchObject({ reason: "ROOM_EXISTS" });
  });
});

test("a file imports alike however it was saved or cut into chunks", async ({ scope }) => {
  const { chat } = await startChat(scope);
  await importText(chat, "clean", MINIMAL);
  expect(await fetchAll(chat, "clean")).toMatchObject([
    { seq: 1, epochMs: 1767225600000, kind: 1, sender: "alice", body: Buffer.alloc(0), deleted: true },
    {
      seq: 2,
      epochMs: 1767225600001,
      kind: 6,
      sender: "auth0|42",
      body: Buffer.from([0, 255]),
      deleted: false,
    },
  ]);
  const saved = {
    windows: `\ufeff${MINIMAL.replaceAll("\n", "\r\n")}`,
    blanks: `\n \n${MINIMAL.replaceAll("\n", " \n\n")}`,
    upper: MINIMAL.replace("00ff", "00FF").replace("meta:bytes", "META:BYTES"),
    unended: MINIMAL.trimEnd(),
  };
  for (const [room, text] of Object.entries(saved)) {
    await importText(chat, room, text, 1);
    expect(await exportText(chat, room)).toBe(await exportText(chat, "clean"));
  }
});

test("an export cut anywhere is refused, and one with any bytes spliced in is refused or sound", async ({
  scope,
}) => {
  const { chat } = await startChat(scope);
  await importText(chat, "source", MINIMAL);
  const file = Buffer.from(await exportText(chat, "source"));
  for (const length of range(0, file.length - 2)) {
    await expect(importText(chat, "cut", file.subarray(0, length))).rejects.toMatchObject({
      reason: "INVALID_FIELD",
    });
  }
  let count = 0;
  const noise = fc.oneof(
    fc.uint8Array({ maxLength: 6 }),
    fc.string({ unit: fc.constantFrom(..."019af|:%\t\n") }),
  );
  const property = fc.asyncProperty(fc.nat(file.length), fc.nat(3), noise, async (at, dropped, added) => {
    const room = `r${count++}`;
    const spliced = Buffer.concat([file.subarray(0, at), Buffer.from(added), file.subarray(at + dropped)]);
    const { metadata } = await importText(chat, room, spliced).catch((error) => error);
    if (metadata) expect(metadata.line).toMatch(/^\d+$/);
    else expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });
  await fc.assert(property, { seed: 4, numRuns: 300 });
});

test("a long file that holds nothing is refused near its start", async ({ scope }) => {
  const { chat } = await startChat(scope);
  const row = "q:0\tm|1|1|1|a|";
  const fillers = [
    ["", "\n", "blank"],
    [MINIMAL, "\r\n", "blank"],
    ["", " ", "blank"],
    ["", "\r", "blank"],
    ["", "\t \u00a0\ufeff\n", "blank"],
    [`${row}\n`, "silent:1\t0\n", "must come once"],
    ["meta:first\t9\n", "trimmed_key:1\t!k\n", "already given"],
    ["", `${row}\nmeta:restart\t1\n`, "later seq"],
    ["", (n) => `cur:m${n}\t${" ".repeat(100_000)}0\n`, "blank"],
  ];
  for (const [start, filler, problem] of fillers) {
    const stream = chat.importRoom();
    let refusal;
    const answered = stream.response.catch((error) => {
      refusal = error;
    });
    stream.write({ room: "r", chunk: Buffer.from(start) });
    let sentBytes = 0;
    while (!refusal && sentBytes < 8 * 2 ** 20) {
      const chunk = Buffer.from(typeof filler === "string" ? filler.repeat(20_000) : filler(sentBytes));
      await Promise.race([answered, new Promise((written) => stream.write({ chunk }, written))]);
      sentBytes += chunk.length;
    }
    expect(refusal?.message, JSON.stringify(`${filler}`)).toMatch(new RegExp(`line \\d+: .*${problem}`));
  }
});
