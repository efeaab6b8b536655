import { asErased } from "@postroom/chat-store/rules/erasure";
import { countMessage } from "@postroom/chat-store/rules/room";
import { emptyRoom, successor } from "@postroom/chat-store/rules/room-state";
import { isRefusal } from "@postroom/shared/refusal";
import { expect } from "vitest";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { expectModel, MEMBERS, modelOf } from "./conversation-model.js";
import {
  Chat,
  edit,
  react,
  reactionsOf,
  reply,
  rising,
  say,
  seqsOf,
  shown,
  timelineOf,
} from "./conversation-support.js";
import { compact, onEveryBackEnd } from "./support.js";

/** One step of an import, which may be any mix of the messages that follow the head and of tombstones. */
function importStep({ state: before }, contents, deletedSeqs = []) {
  const state = successor(before.version > 0 ? before : emptyRoom(1000));
  const messages = contents.map(({ erased, ...content }) => {
    const whole = { ...content, seq: state.headSeq + 1, epochMs: 1000 };
    const message = erased ? asErased(whole, state) : whole;
    countMessage(state, message);
    return message;
  });
  const tombstones = deletedSeqs.map((seq) => ({ seq, headSeq: seq, index: state.deletedCount++ }));
  const erasedSeqs = messages.filter(({ sender }) => sender === "").map(({ seq }) => seq);
  state.erasedCount += erasedSeqs.length;
  return { room: "r", state, messages, tombstones, cursors: [], joinedOrLeft: [], details: { erasedSeqs } };
}

onEveryBackEnd((open) => {
  test("a timeline folds edits, replies and reactions into their messages", async ({ scope }) => {
    const chat = await Chat.start(open, scope, [
      say("one", { mentions: ["bob"] }),
      say("two", { silent: true }),
      reply(1, "first", { sender: "bob" }),
      reply(3, "second"),
      edit(1, "one!"),
      edit(1, "one!!", { mentions: ["carol"] }),
      react(1, "b"),
      react(1, "b", "carol"),
      { ...react(1, "", "carol"), body: Buffer.from([0xff, 0]) },
      react(1, "a", "carol"),
      react(3, "c"),
      edit(4, "second!"),
    ]);
    await chat.always(async (room) => {
      const reactions = [
        ["a", 1, 0],
        ["b", 2, 7],
        ["\xff\0", 1, 0],
      ];
      expect(await timelineOf(room, { viewer: "bob", last: 4 })).toEqual({
        messages: [
          {
            seq: 1,
            sender: "alice",
            body: "one!!",
            mentions: ["bob"],
            editedSeq: 6,
            replyCount: 2,
            lastReplySeq: 4,
            reactions,
          },
          { seq: 2, sender: "alice", body: "two", silent: true },
        ],
        hasMore: false,
      });
      expect((await timelineOf(room, { parentSeq: 1 })).messages).toEqual([
        { seq: 3, sender: "bob", body: "first", parentSeq: 1, reactions: [["c", 1, 0]] },
        { seq: 4, sender: "alice", body: "second!", parentSeq: 1, editedSeq: 12 },
      ]);
      expect(await timelineOf(room, { parentSeq: 2 })).toEqual({ messages: [], hasMore: false });
      expect(await reactionsOf(room, 1, "bob")).toEqual(reactions);
    });
  });

  test("a page ends at its limit or its size, and has more only if a message is left", async ({ scope }) => {
    const large = "x".repeat(1000);
    const chat = await Chat.start(open, scope, [
      say("1"),
      say("2"),
      say("3"),
      edit(1, large),
      edit(2, large),
    ]);
    const pageOf = (more, bytesMax) =>
      chat.timeline(more, bytesMax).then((page) => [seqsOf(page), page.hasMore]);
    expect(await pageOf({ limit: 3 })).toEqual([[1, 2, 3], false]);
    expect(await pageOf({ limit: 2, newestFirst: true })).toEqual([[3, 2], true]);
    expect(await pageOf({ first: 4 })).toEqual([[], false]);
    expect(await pageOf({}, 1500)).toEqual([[1], true]);
    expect(await pageOf({}, 0)).toEqual([[1], true]);
  });

  test("deleted edits, replies and reactions leave the counts, and a deleted message keeps its thread", async ({
    scope,
  }) => {
    const chat = await Chat.start(open, scope, [
      ...[say("one"), edit(1, "2"), edit(1, "3"), reply(1, "4"), reply(1, "5"), react(1, "a"), react(1, "b")],
      ...[say("eight", { mentions: ["bob"] }), reply(8, "9"), react(8, "c"), edit(8, "11")],
    ]);
    await chat.reopen();
    await chat.delete(3, 5, 6, 8);
    await chat.always(async (room) => {
      expect((await timelineOf(room)).messages).toEqual([
        {
          seq: 1,
          sender: "alice",
          body: "2",
          editedSeq: 2,
          replyCount: 1,
          lastReplySeq: 4,
          reactions: [["b", 1, 0]],
        },
        { seq: 8, sender: "alice", deleted: true, replyCount: 1, lastReplySeq: 9 },
      ]);
      expect(seqsOf(await timelineOf(room, { parentSeq: 1 }))).toEqual([4, 5]);
      expect(seqsOf(await timelineOf(room, { parentSeq: 1, skipDeleted: true }))).toEqual([4]);
      expect(await reactionsOf(room, 8, "bob")).toEqual([["c", 1, 10]]);
      expect(await room.messages(8, 8, 0)).toMatchObject([{ mentions: ["bob"] }]);
      expect((await room.encodedMessages(8, 8, 0)).map(shown)).toEqual([
        { seq: 8, sender: "alice", deleted: true },
      ]);
      expect(await room.mentions("bob", 0, 10)).toEqual([]);
    });
  });

  test("erased messages keep their links, and a thread outlasts the trim of its first message", async ({
    scope,
  }) => {
    const chat = await Chat.start(open, scope, [
      ...[say("1"), reply(1, "2"), say("3"), reply(1, "4"), reply(1, "5", { mentions: ["bob"] })],
      ...[react(3, "a"), react(3, "b"), react(3, "c"), react(1, "d")],
    ]);
    await chat.delete(7);
    await chat.erase(5, 6);
    await chat.trim(2);
    await chat.always(async (room) => {
      expect((await timelineOf(room, { parentSeq: 1 })).messages).toEqual([
        { seq: 4, sender: "alice", body: "4", parentSeq: 1 },
        { seq: 5, deleted: true, parentSeq: 1 },
      ]);
      expect(await room.links([6, 5, 9])).toMatchObject([
        { reactsToSeq: 3 },
        { parentSeq: 1 },
        { reactsToSeq: 1 },
      ]);
      expect(await room.messages(5, 5, 0)).toMatchObject([{ mentions: [], parentSeq: 1 }]);
      expect((await room.reactionSeqs(1, 3, 2, 10)).sort(rising)).toEqual([7, 8]);
      expect(await room.reactionSeqs(1, 3, 7, 10)).toEqual([8]);
      expect(await room.reactionSeqs(1, 3, 0, 1)).toHaveLength(1);
    });
  });

  test("a name that is erased from mentions is gone from every read, and later mentions of it count", async ({
    scope,
  }) => {
    const mentions = ["bob", "carol", "dave"];
    const chat = await Chat.start(open, scope, [say("1", { mentions }), say("2", { mentions })]);
    await chat.delete(2);
    await chat.unmention("bob", [1, 2]);
    await chat.unmention("dave", [1]);
    await chat.append(say("3", { mentions: ["bob"] }));
    await chat.always(async (room) => {
      const mentionsIn = (messages) => messages.map((message) => message.mentions);
      expect(mentionsIn(await room.messages(3, 1, Infinity))).toEqual([
        ["bob"],
        ["carol", "dave"],
        ["carol"],
      ]);
      expect(mentionsIn((await room.encodedMessages(1, 1, 0)).map(shown))).toEqual([["carol"]]);
      expect(mentionsIn((await timelineOf(room)).messages)).toEqual([["carol"], undefined, ["bob"]]);
      expect(await room.mentions("bob", 0, 10)).toEqual([{ seq: 3, silent: false, replacesSeq: 0 }]);
      expect(await room.mentions("carol", 0, 10)).toMatchObject([{ seq: 1 }]);
    });
  });

  test("an import may give tombstones before, with or after their messages, and erased rows", async ({
    scope,
  }) => {
    const chat = Object.assign(new Chat(), { store: await open(scope) });
    const staged = chat.store.storage.stage("r");
    const add = (...step) => staged.add(importStep(staged.room, ...step));
    const mentioning = (body) => reply(1, body, { mentions: ["bob"] });
    await add([say("1"), react(1, "a"), mentioning("3")], [5, 6]);
    await add([react(1, "a"), react(1, "b"), mentioning("6"), mentioning("7"), react(1, "c")], [7]);
    expect(await reactionsOf(staged.room, 1, "carol")).toEqual([
      ["a", 2, 0],
      ["c", 1, 0],
    ]);
    await add(
      [{ ...react(1, "d"), erased: true }, { ...mentioning("10"), erased: true }, react(1, "c")],
      [2, 9, 10],
    );
    await add([], [11]);
    expect(await staged.publish()).toBe("stored");

    await chat.always(async (room) => {
      const reactions = [
        ["a", 1, 4],
        ["c", 1, 8],
      ];
      expect((await timelineOf(room, { viewer: "bob" })).messages).toEqual([
        { seq: 1, sender: "alice", body: "1", replyCount: 1, lastReplySeq: 3, reactions },
      ]);
      await expectModel(room, new Random(1));
    });
  });

  test.for([1, 2])(
    "every answer agrees with the log, whatever befalls a room (seed %i)",
    async (seed, { scope }) => {
      const random = new Random(seed);
      const chat = await Chat.start(open, scope, [say("first")]);
      const unlessRefused = (error) =>
        expect(isRefusal(error, "INVALID_FIELD") || isRefusal(error, "CHAT_RETRY")).toBe(true);
      for (const step of range(1, 24)) {
        const room = await chat.room();
        const { firstSeq, headSeq } = room.state;
        const anySeq = () => firstSeq + random.below(headSeq - firstSeq + 1);
        const anyMessage = () => {
          const [seq, sender] = [random.below(2) ? anySeq() : firstSeq, random.pick(MEMBERS)];
          const more = { sender, mentions: MEMBERS.filter(() => random.below(4) === 0) };
          const body = `${step}`.padEnd(random.below(200));
          const reaction = react(seq, random.pick(["a", "ab", "é"]), sender);
          return random.pick([say(body, more), reply(seq, body, more), edit(seq, body, more), reaction]);
        };
        await Promise.all([
          ...range(1, 20).map(() => chat.append(anyMessage()).catch(unlessRefused)),
          chat.delete(anySeq(), anySeq()),
          timelineOf(room),
        ]);
        if (step % 3 === 0) await chat.erase(anySeq(), anySeq());
        if (step % 7 === 0) {
          const member = random.pick(MEMBERS);
          const { log } = await modelOf(await chat.room());
          await chat.unmention(
            member,
            log.filter(({ mentions }) => mentions.includes(member)).map(({ seq }) => seq),
          );
        }
        if (step % 5 === 0) await chat.trim(firstSeq + random.below(20));
        if (step % 11 === 0) await compact(chat.store);
        if (step % 8 === 0) await chat.reopen();
        if (step % 2 === 0) await expectModel(await chat.room(), random);
      }
    },
  );
});
