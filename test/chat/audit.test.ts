import { auditRoom } from "@postroom/chat-store/audit/audit-room";
import { countMessage } from "@postroom/chat-store/rules/room";
import { emptyRoom } from "@postroom/chat-store/rules/room-state";
import { describe, expect } from "vitest";
import { folderStore, withStorage } from "../migrate/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { appendAll, BACK_ENDS, message, startChat } from "./support.js";

const CONF = { page_size_default: 100, page_size_max: 1000, page_bytes_max: 2 ** 20 };
const PACE = { turn: async () => {}, hold: async () => () => {} };
const PLAIN = { epochMs: 5, kind: 1, sender: "alice", body: Buffer.from("+"), key: "", silent: false };
const NO_LINKS = { replacesSeq: 0, parentSeq: 0, reactsToSeq: 0, mentions: [] };
const [REPLY, REACTION] = [{ parentSeq: 1 }, { reactsToSeq: 1, silent: true }];
const SOUND = [{}, REPLY, REACTION, { mentions: ["bob"] }, REPLY];

/** Stores rows that no rule has seen. */
async function store(storage, room, rows, counters = {}) {
  const messages = rows.map((row, at) => ({ seq: at + 1, ...PLAIN, ...NO_LINKS, ...row }));
  const state = { ...emptyRoom(5), version: 1 };
  for (const one of messages) countMessage(state, one);
  const change = { room, state: { ...state, ...counters }, messages };
  expect(await storage.commit([{ ...change, cursors: [], tombstones: [], joinedOrLeft: [] }])).toEqual([
    "stored",
  ]);
}

/** `target`, with other methods in the place of some. */
const overriding = (target, methods) =>
  new Proxy(target, {
    get: (_, name) => methods[name] ?? (target[name]?.bind ? target[name].bind(target) : target[name]),
  });

test("an audit names wrong links and counters", async ({ scope }) => {
  const cases = [
    [SOUND, { replyCount: 1 }, "2 replies are stored"],
    [SOUND, { reactionCount: 2 }, "1 reactions are stored"],
    [SOUND, { lastMentionSeq: 3 }, "4 is the last seq with a mention"],
    [SOUND, { oldestMs: 6 }, "5 is the time of the oldest message"],
    [[{ parentSeq: 2 }, {}], {}, "seq 1 names seq 2, which is not earlier"],
    [[{}, REPLY, { parentSeq: 2 }], {}, "seq 3 replies to seq 2, which is a reply"],
    [[{}, REACTION, { parentSeq: 2 }], {}, "seq 3 names seq 2, which is an edit or a reaction"],
    [[{}, { reactsToSeq: 1 }], {}, "seq 2 is an edit or a reaction, but is not silent"],
    [[{}, REACTION, REACTION], {}, "is not among the reactions to seq 1"],
  ];
  await withStorage(scope, folderStore(scope), async (storage) => {
    for (const [at, [rows, counters, problem]] of cases.entries()) {
      await store(storage, `${at}`, rows, counters);
      expect(await auditRoom(storage, CONF, `${at}`, PACE)).toContainEqual(expect.stringContaining(problem));
    }
  });
});

test("an audit names an index that differs from the log", async ({ scope }) => {
  await withStorage(scope, folderStore(scope), async (storage) => {
    await store(storage, "r", SOUND);
    const room = await storage.room("r");
    const audit = (methods) =>
      auditRoom(overriding(storage, { room: async () => overriding(room, methods) }), CONF, "r", PACE);
    const timelineOf = async (name, rows) => {
      await store(storage, name, rows);
      const other = await storage.room(name);
      return { timeline: (...request) => other.timeline(...request) };
    };
    expect(await audit({})).toEqual([]);
    expect(await audit({ mentions: async () => [] })).toEqual([
      'the index of the mentions of "bob" is wrong about seq 4',
    ]);
    expect(await audit({ reactions: async () => [] })).toEqual(["seq 3 is not among the reactions to seq 1"]);
    const miscount = "the timeline counts other replies or reactions for seq 1 than the log has";
    expect(await audit(await timelineOf("twice", [...SOUND, { ...REACTION, sender: "bob" }]))).toEqual([
      miscount,
    ]);
    expect((await audit(await timelineOf("unlinked", SOUND.with(4, {})))).sort()).toEqual([
      "seq 5 does not belong in the timeline",
      "seq 5 is missing from the thread of seq 1",
      miscount,
    ]);
  });
});

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("a sound room passes while replies, reactions and mentions come and go", async ({ scope }) => {
    const { chat } = await startChat(scope, backEnd, { journal_bytes_max: 4000 });
    const room = "r";
    const about = (seq, sender) => [
      message(room, "reply", { parentSeq: seq, mentions: ["bob"] }),
      message(room, "+", { reactsToSeq: seq, sender }),
    ];
    await chat.openRoom({ room });
    const originals = range(1, 200);
    await appendAll(chat, [
      ...originals.map(() => message(room, "x")),
      ...originals.flatMap((seq) => about(seq, "a")),
    ]);
    let writing = true;
    const writes = (async () => {
      for (let n = 0; writing; n++) {
        await Promise.all(about(1 + (n % 200), `m${n}`).map((one) => chat.append(one)));
        await chat.deleteMessage({ room, seq: 201 + ((n * 7) % 400) });
      }
    })();
    const audits = [];
    for (const _ of range(1, 4)) audits.push(await chat.auditRoom({ room }));
    writing = false;
    await writes;
    expect(audits.flatMap(({ problems }) => problems)).toEqual([]);
  });
});
