import { ChatStoreService } from "@postroom/contracts/chat";
import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, exportText, fetchAll, filledRoom, message } from "./support.js";

const reaction = (room, sender, body, reactsToSeq) => message(room, body, { sender, reactsToSeq });
const seqsOf = ({ messages }) => messages.map(({ seq }) => seq);
const shown = ({ reactions }) => reactions.map(({ body, count, ownSeq }) => [`${body}`, count, ownSeq]);

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true, reaction_bodies_max: 3, message_mentions_max: 2 });

  test("a timeline has what a person sees, and its limit counts only that", async () => {
    const { here, there } = shared;
    const room = "timeline";
    await here.openRoom({ room, members: ["alice", "bob"] });
    await appendAll(here, [
      message(room, "Lunch?", { mentions: ["bob", "bob"] }),
      message(room, "Where?", { sender: "bob", parentSeq: 1 }),
      message(room, "Here", { parentSeq: 2 }),
      message(room, "Lunch at noon?", { replacesSeq: 1 }),
      reaction(room, "bob", "👍", 4),
      message(room, "Here at noon", { replacesSeq: 3 }),
      message(room, "Second"),
      ...range(1, 60).map((n) => reaction(room, `fan ${n}`, n % 2 ? "👍" : "🎉", 1)),
    ]);
    const timeline = (more) => there.fetch({ room, timeline: true, asMember: "bob", ...more });

    const { messages, hasMore } = await timeline({ limit: 2, newestFirst: true });
    expect([seqsOf({ messages }), hasMore]).toEqual([[7, 1], false]);
    expect(messages[1]).toMatchObject({
      body: Buffer.from("Lunch at noon?"),
      editedSeq: 4,
      mentions: ["bob"],
      replyCount: 2,
      lastReplySeq: 3,
    });
    expect(shown(messages[1])).toEqual([
      ["🎉", 30, 0],
      ["👍", 31, 5],
    ]);
    expect(await timeline({ limit: 1 })).toMatchObject({ hasMore: true });
    for (const parentSeq of [1, 3, 4, 6])
      expect((await there.fetch({ room, parentSeq })).messages).toMatchObject([
        { seq: 2, parentSeq: 1 },
        { seq: 3, parentSeq: 1, body: Buffer.from("Here at noon") },
      ]);

    for (const seq of [3, 5]) await here.deleteMessage({ room, seq });
    const [first] = (await timeline()).messages;
    expect(first).toMatchObject({ replyCount: 1, lastReplySeq: 2 });
    expect(shown(first)).toEqual([
      ["🎉", 30, 0],
      ["👍", 30, 0],
    ]);
    await here.deleteMessage({ room, seq: 1 });
    await here.append(message(room, "Still here", { parentSeq: 1 }));
    expect((await timeline()).messages[0]).toMatchObject({
      deleted: true,
      replyCount: 2,
      reactions: [],
      mentions: [],
    });
  });

  test("a reaction is stored once, however its repeats race, until it is taken back", async () => {
    const { here, there } = shared;
    const room = "repeats";
    await filledRoom(here, room, 1);
    const like = reaction(room, "bob", "👍", 1);

    const answers = await Promise.all(range(1, 8).map((n) => (n % 2 ? here : there).append(like)));

    expect(answers.map(({ seq }) => seq)).toEqual(Array(8).fill(2));
    expect(answers.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    await here.deleteMessage({ room, seq: 2 });
    expect(await there.append(like)).toMatchObject({ seq: 3, duplicate: false });
    expect((await fetchAll(here, room))[1]).toMatchObject({ deleted: true, silent: true, reactsToSeq: 1 });
  });

  test("a bad link or mention is refused by name, and writes nothing", async () => {
    const { here } = shared;
    const room = "refusals";
    await filledRoom(here, room, 3);
    await appendAll(
      here,
      ["a", "b", "c"].map((body) => reaction(room, "bob", body, 3)),
    );
    await here.deleteMessage({ room, seq: 2 });
    await here.trimRoom({ room, throughSeq: 1 });
    const before = await here.getRoom({ room });

    for (const [more, reason, metadata] of [
      [{ reactsToSeq: 7 }, "SEQ_OUT_OF_RANGE", { field: "reacts_to_seq" }],
      [{ parentSeq: 2n ** 64n - 1n }, "SEQ_OUT_OF_RANGE", { field: "parent_seq" }],
      [{ reactsToSeq: 1 }, "INVALID_FIELD", { field: "reacts_to_seq" }],
      [{ parentSeq: 1 }, "INVALID_FIELD", { field: "parent_seq" }],
      [{ reactsToSeq: 2 }, "INVALID_FIELD", { field: "reacts_to_seq" }],
      [{ reactsToSeq: 4 }, "INVALID_FIELD", { field: "reacts_to_seq" }],
      [{ parentSeq: 4 }, "INVALID_FIELD", { field: "parent_seq" }],
      [{ replacesSeq: 4, sender: "bob" }, "INVALID_FIELD", { field: "replaces_seq" }],
      [{ replacesSeq: 3, parentSeq: 3 }, "INVALID_FIELD", { field: "parent_seq" }],
      [{ reactsToSeq: 3, parentSeq: 3 }, "INVALID_FIELD", { field: "reacts_to_seq" }],
      [{ reactsToSeq: 3, mentions: ["bob"] }, "INVALID_FIELD", { field: "mentions" }],
      [{ reactsToSeq: 3, body: Buffer.alloc(0) }, "INVALID_FIELD", { field: "body" }],
      [{ reactsToSeq: 3, body: Buffer.alloc(65) }, "BODY_TOO_LARGE", { row: "reaction_bytes_max" }],
      [{ reactsToSeq: 3 }, "LIMIT_REACHED", { row: "reaction_bodies_max" }],
      [{ mentions: ["a", "b", "c"] }, "LIMIT_REACHED", { row: "message_mentions_max" }],
      [{ mentions: [""] }, "INVALID_FIELD", { field: "mentions" }],
    ])
      await expect(here.append(message(room, "d", more))).rejects.toMatchObject({ reason, metadata });
    await expect(here.fetch({ room, parentSeq: 7 })).rejects.toMatchObject({ reason: "SEQ_OUT_OF_RANGE" });
    expect(await here.getRoom({ room })).toEqual(before);
  });

  test("a key is reused if the links or the mentions differ", async () => {
    const { here } = shared;
    const room = "keys";
    await filledRoom(here, room, 2);
    const reply = (more) =>
      here.append(message(room, "Yes", { idempotencyKey: "k", parentSeq: 1, mentions: ["bob"], ...more }));
    await reply();

    expect(await reply()).toMatchObject({ seq: 3, duplicate: true });
    for (const more of [{ parentSeq: 2 }, { parentSeq: 0 }, { mentions: [] }, { mentions: ["bob", "carol"] }])
      await expect(reply(more)).rejects.toMatchObject({ reason: "KEY_REUSED" });
  });

  test("a member can neither reply nor react to what from_now hid, nor learn of it by the refusal", async () => {
    const { here } = shared;
    const room = "hidden";
    await filledRoom(here, room, 2);
    await here.deleteMessage({ room, seq: 2 });
    await here.joinRoom({ room, member: "bob", fromNow: true });
    await appendAll(here, [reaction(room, "alice", "👍", 1), message(room, "Later", { parentSeq: 1 })]);
    const send = (more) => here.append(message(room, "x", { sender: "", asMember: "bob", ...more }));

    for (const more of [{ parentSeq: 2 }, { reactsToSeq: 1 }, { reactsToSeq: 2 }, { reactsToSeq: 3 }])
      await expect(send(more)).rejects.toThrow("from before the member joined");
    for (const parentSeq of [4, 1]) await send({ parentSeq });
    expect(seqsOf(await here.fetch({ room, asMember: "bob", timeline: true }))).toEqual([]);
    expect(seqsOf(await here.fetch({ room, asMember: "bob", parentSeq: 1 }))).toEqual([4, 5, 6]);
  });

  test("a timeline that waits for its turn shows no edit from after its reader's leave", async ({
    scope,
  }) => {
    const { here, there } = shared;
    const room = "late reader";
    await here.openRoom({ room, members: ["alice", "bob"] });
    await appendAll(here, [message(room, "public"), message(room, Buffer.alloc(900_000))]);
    const reads = range(1, 150).map(() =>
      there.fetch({ room, timeline: true, asMember: "bob" }).then(
        ({ messages }) => `${messages[0].body}`,
        ({ reason }) => reason,
      ),
    );
    await Promise.race(reads);

    const other = stockClient(scope, ChatStoreService, shared.addresses[0]);
    await other.leaveRoom({ room, member: "bob" });
    await other.append(message(room, "secret", { replacesSeq: 1 }));

    expect(await Promise.all(reads)).not.toContain("secret");
  });

  test.for([2, 1500])(
    "a trim takes the later reactions to what it removes, and leaves replies (%i)",
    async (count) => {
      const { here, there } = shared;
      const room = `trimmed ${count}`;
      await filledRoom(here, room, 2);
      const gone = range(1, count).map((n) => reaction(room, `fan ${n}`, "gone", 1));
      await appendAll(here, [
        message(room, "reply", { parentSeq: 1 }),
        reaction(room, "bob", "kept", 2),
        ...gone,
      ]);
      await here.deleteMessage({ room, seq: 5 });

      expect(await here.trimRoom({ room, throughSeq: 1 })).toMatchObject({ trimmedCount: 1 });

      expect(await exportText(there, room)).not.toContain(Buffer.from("gone").toString("hex"));
      expect(seqsOf(await there.fetch({ room, skipDeleted: true }))).toEqual([2, 3, 4]);
      const { seq } = await here.append(message(room, "one more", { parentSeq: 1 }));
      expect(seqsOf(await there.fetch({ room, parentSeq: 1 }))).toEqual([3, seq]);
      expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    },
  );
});
