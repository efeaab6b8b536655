import { fromBinary } from "@bufbuild/protobuf";
import { standInFor } from "@postroom/chat-store/rules/erasure";
import * as commands from "@postroom/chat-store/write/commands";
import { eraseMessages, trim } from "@postroom/chat-store/write/erasing-commands";
import { MessageSchema } from "@postroom/contracts/chat";
import { expect } from "vitest";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { bodiesOf, JOB, onEveryBackEnd, openRoom, text } from "./support.js";

const append = (...args) => new commands.AppendCommand(text(...args));

async function trimThrough({ storage, writer }, seq) {
  await writer.run(
    "r",
    trim("r", { measured: (await storage.room("r")).state, throughSeq: seq, endSeq: seq, bodyBytes: 0 }),
  );
}

onEveryBackEnd((open) => {
  test("a room reads alike while it is open and after a restart", async ({ scope }) => {
    const first = await open(scope);
    const { writer } = first;
    await writer.run("r", openRoom([], Buffer.from([0, 255])));
    for (const seq of range(1, 100)) {
      await Promise.all([
        writer.run("r", append(`m${seq}`, seq > 98 && { silent: true, replacesSeq: 50 })),
        writer.run("r", commands.ack({ member: `member ${seq % 3}`, deliveredSeq: seq, readSeq: 0 })),
      ]);
      if (seq % 10 === 0) await writer.run("r", commands.deleteMessage(seq / 10));
    }
    const { state } = await first.storage.room("r");
    const cursorAt = (seq) => ({
      member: `member ${seq % 3}`,
      deliveredSeq: seq,
      readSeq: 0,
      joined: false,
      startSeq: 0,
    });

    for (const start of [() => first, first.reopen]) {
      const room = await (await start()).storage.room("r");
      expect(room.state).toEqual(state);
      expect([...(await room.metadata())]).toEqual([0, 255]);
      expect(await bodiesOf(room, 1, 100)).toEqual(range(1, 100).map((seq) => `m${seq}`));
      expect(await bodiesOf(room, 34, 31)).toEqual(["m34", "m33", "m32", "m31"]);
      expect(await bodiesOf(room, 50, 60, 1)).toEqual(["m50"]);
      const encoded = [
        ...(await room.encodedMessages(11, 10, 1000)),
        ...(await room.encodedMessages(99, 99, 0)),
      ];
      expect(encoded.map((bytes) => fromBinary(MessageSchema, bytes))).toMatchObject([
        { seq: 11n, sender: "alice", kind: 1, deleted: false, body: { length: 3 } },
        { seq: 10n, sender: "alice", deleted: true, body: { length: 0 } },
        { seq: 99n, silent: true, replacesSeq: 50n },
      ]);
      expect(await Promise.all(["m2", "m100", "m101"].map((key) => room.seqOfKey(`${key}\0alice`)))).toEqual([
        2,
        100,
        undefined,
      ]);
      expect(await room.cursorsAfter("member 0", 5)).toEqual([cursorAt(100), cursorAt(98)]);
      expect((await room.tombstones(80, 5)).map(({ seq }) => seq)).toEqual([8, 9, 10]);
      expect(await room.tombstones({ headSeq: 90, index: 8 }, 5)).toEqual([
        { seq: 10, headSeq: 100, index: 9 },
      ]);
      expect(await room.undeletedSeqs(12, 1, 5)).toEqual([12, 11]);
      expect(await room.editLists(1, 100)).toEqual([{ seq: 50, edits: [99, 100] }]);
      expect([await room.isDeleted(10), await room.isDeleted(2 ** 64)]).toEqual([true, false]);
    }
  });

  test("the keys of erased and trimmed messages give way to the same stand-ins", async ({ scope }) => {
    const store = await open(scope);
    const { storage, writer } = store;
    await writer.run("r", openRoom());
    for (const seq of range(1, 5)) await writer.run("r", append(`é${seq}`));
    await writer.run("r", eraseMessages("r", 0, [2, 5]));
    await trimThrough(store, 3);
    const room = await storage.room("r");
    const standIn = (seq) => standInFor(`é${seq}\0alice`, room.state);
    const known = () => Promise.all(range(1, 5).map((seq) => room.seqOfKey(`é${seq}\0alice`)));
    const trimmedKeys = async () => {
      const found = [];
      for await (const page of room.trimmedKeys()) found.push(...page);
      return new Map(found);
    };

    expect(await room.messages(5, 5, 0)).toMatchObject([
      { sender: "", body: { length: 0 }, key: standIn(5).slice(0, -1) },
    ]);
    await expect(room.messages(3, 4, 0)).rejects.toMatchObject({ reason: "CHAT_RETRY" });
    expect(await known()).toEqual([1, 2, 3, 4, 5]);
    expect(await trimmedKeys()).toEqual(new Map([1, 2, 3].map((seq) => [standIn(seq), seq])));

    await storage.compactor.scrub("r", JOB);
    await storage.compactor.reclaim(JOB, true);
    expect(await known()).toEqual([1, 2, 3, 4, 5]);
    expect(await trimmedKeys()).toEqual(new Map([1, 2, 3].map((seq) => [standIn(seq), seq])));
  });

  test("badges and counts agree with a model, through deletes, erasures and trims in a long room", async ({
    scope,
  }) => {
    const store = await open(scope, { journal_bytes_max: 500_000 });
    const { storage, writer } = store;
    const random = new Random(1, "badges");
    const upTo = (most) => random.below(most + 1);
    const model = [];
    let firstSeq = 1;
    await writer.run("r", openRoom());

    for (const round of range(1, 12)) {
      const senders = round % 3 === 0 ? ["alice", "bob", "carol"] : ["alice"];
      const added = range(1, 2000 + upTo(2000)).map(() => ({
        sender: senders[upTo(senders.length - 1)],
        silent: round % 4 === 0 || upTo(9) === 0,
      }));
      await Promise.all(added.map((more) => writer.run("r", append("", more))));
      model.push(...added);
      const someSeqs = () => [
        ...range(1, 20).map(() => firstSeq + upTo(model.length - firstSeq)),
        model.length - upTo(3),
      ];
      const [deleted, erased] = [someSeqs(), someSeqs()];
      await Promise.all(deleted.map((seq) => writer.run("r", commands.deleteMessage(seq))));
      await writer.run("r", eraseMessages("r", 0, erased));
      for (const seq of [...deleted, ...erased]) model[seq - 1].deleted = true;
      if (round % 4 === 2) {
        firstSeq += 1 + upTo(1000);
        await trimThrough(store, firstSeq - 1);
      }
      if (round === 7) await storage.compactor.scrub("r", JOB);

      const room = await storage.room("r");
      const counts = ({ silent, deleted }) => !silent && !deleted;
      expect(await room.lastMessageSeq()).toBe(model.findLastIndex(counts) + 1);
      for (const seq of [firstSeq - 1, model.length - 1, ...someSeqs().slice(-5)]) {
        const later = model.slice(seq);
        expect(await room.countDeletedAfter(seq)).toBe(later.filter(({ deleted }) => deleted).length);
        for (const member of ["alice", "bob"]) {
          const unread = later.filter((one) => counts(one) && one.sender !== member).length;
          expect([await room.badge(member, seq, 10 ** 6), await room.badge(member, seq, 99)]).toEqual([
            unread,
            Math.min(unread, 99),
          ]);
        }
      }
    }
    expect(model.length).toBeGreaterThan(2 * 128 * 128);
  });
});
