import { digestOf } from "@postroom/chat-store/migrate/room-pages";
import { emptyRoom } from "@postroom/chat-store/rules/room-state";
import { expect } from "vitest";
import { addConversation, conversationOf, RETENTION_MS } from "../backup/conversations.js";
import { appendAll, message } from "../chat/support.js";
import { ERASING } from "../samples/chat-format-2.js";
import { unpackStreams } from "../samples/chat-jetstream/unpack.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { emptyStore, jetStreamStore, migrated, roomsOf, whileServing, withStorage } from "./support.js";

const contentsOf = async (served) => ({
  rooms: await roomsOf(served),
  conversation: await conversationOf(served.chat, "small"),
  large: await served.chat.fetch({ room: "large", timeline: true, asMember: "m7", limit: 3 }),
  badges: await served.chat.getBadges({ members: ["bob", "m7"] }),
});

test("threads, reactions, mentions and settings move between every two kinds of store", async ({ scope }) => {
  let store = await emptyStore(scope, "embedded");
  const before = await whileServing(scope, { ...store, ...ERASING }, async (served) => {
    const { chat } = served;
    await addConversation(chat, "small");
    // It takes several steps, and its tombstones come after all of its messages.
    const room = "large";
    const like = (n) => message(room, "+", { sender: `m${n}`, reactsToSeq: 1 });
    await chat.openRoom({ room, members: ["m7"] });
    await appendAll(chat, [message(room, "first"), ...range(1, 3000).map(like)]);
    await chat.deleteMessage({ room, seq: 8 });
    const reply = message(room, "reply".repeat(100), { parentSeq: 1, mentions: ["m7"] });
    await appendAll(chat, [...range(1, 3000).map(() => reply), like(7)]);
    return contentsOf(served);
  });
  expect(before.large.messages).toMatchObject([
    { replyCount: 3000, reactions: [{ count: 3000, ownSeq: 6002 }] },
  ]);

  for (const kind of ["embedded", "postgres", "postgres", "embedded"]) {
    const next = await emptyStore(scope, kind);
    await migrated(scope, store, next);
    store = next;
    expect(await whileServing(scope, { ...store, ...ERASING }, contentsOf)).toEqual(before);
    const expired = (storage) => storage.expiredRooms(Date.now() + 2 * RETENTION_MS, 0, 10);
    expect(await withStorage(scope, store, expired)).toEqual(["small"]);
  }
});

test.for([
  ["v1", "postgres"],
  ["v2", "embedded"],
  ["v2-shards", "postgres"],
])(
  "the rooms of the JetStream sample %s get a timeline and their age in %s",
  async ([sample, kind], { scope }) => {
    const broker = await startNats(scope);
    await unpackStreams(broker, `${repoRoot}/test/samples/chat-jetstream/${sample}`);
    const store = await emptyStore(scope, kind);
    await migrated(scope, jetStreamStore(broker.url), store);

    const ages = await whileServing(scope, store, async (served) => {
      const found = new Map();
      for (const { name: room } of await roomsOf(served)) {
        const pageOf = async (timeline) =>
          (await served.chat.fetch({ room, timeline, limit: 1000 })).messages;
        const log = await pageOf(false);
        const bodyOf = (seq) => log.find((one) => one.seq === seq).body;
        const originals = log.filter(({ replacesSeq }) => replacesSeq === 0);
        expect(await pageOf(true)).toEqual(
          originals.map((one) => ({ ...one, body: bodyOf(one.editedSeq || one.seq) })),
        );
        found.set(room, log[0]?.epochMs ?? 0);
      }
      return found;
    });
    expect(ages.size).toBeGreaterThan(0);
    await withStorage(scope, store, async (storage) => {
      for (const [room, oldestMs] of ages)
        expect((await storage.room(room)).state).toMatchObject({ oldestMs });
    });
  },
);

test("a copy that differs in any link, mention or setting has another digest", async () => {
  const row = { seq: 1, body: Buffer.alloc(0), replacesSeq: 0, parentSeq: 0, reactsToSeq: 0, mentions: [] };
  const roomWith = ({ state, message, cursor }) => ({
    state: { ...emptyRoom(0), headSeq: 1, ...state },
    messages: async () => [{ ...row, ...message }],
    cursorsAfter: async () => [{ member: "bob", ...cursor }],
  });
  const rooms = [
    {},
    ...[{ parentSeq: 1 }, { reactsToSeq: 1 }, { mentions: ["bob"] }].map((message) => ({ message })),
    ...[{ muted: true }, { metadata: "AA==" }].map((cursor) => ({ cursor })),
    ...["retentionMs", "oldestMs", "replyCount"].map((name) => ({ state: { [name]: 1 } })),
  ];
  const digests = await Promise.all(rooms.map((one) => digestOf(roomWith(one))));
  expect(new Set(digests).size).toBe(rooms.length);
});
