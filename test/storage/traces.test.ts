import * as commands from "@postroom/chat-store/write/commands";
import { eraseCursor, eraseMessages, trim } from "@postroom/chat-store/write/erasing-commands";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { compact, destroyRoom, onEveryBackEnd, openRoom, text } from "./support.js";

const append = (more) => new commands.AppendCommand(text("", more));
const roomsOf = ({ storage }, member) => storage.traces.rooms(member, "", "", 100);

/** Appends `count` messages, each with the fields that `special` has under its seq. */
async function fill({ writer }, room, count, special) {
  await writer.run(room, openRoom());
  await Promise.all(range(1, count).map((seq) => writer.run(room, append(special[seq]))));
}

/** The seqs that a member's spans cover, read two spans at a time. */
async function covered({ storage }, member, name, afterSeq = 0) {
  const room = await storage.room(name);
  const seqs = [];
  for (;;) {
    const spans = await storage.traces.spans(member, room, seqs.at(-1) ?? afterSeq, 2);
    expect(spans.length).toBeLessThanOrEqual(2);
    for (const { fromSeq, toSeq } of spans) {
      expect(fromSeq).toBeGreaterThan(seqs.at(-1) ?? afterSeq);
      seqs.push(...range(fromSeq, toSeq));
    }
    if (spans.length < 2) return seqs;
  }
}

onEveryBackEnd((open) => {
  test("rooms gives those of a sender, a mentioned member, a member, a guest and one who left", async ({
    scope,
  }) => {
    let store = await open(scope);
    const { writer } = store;
    const member = "bob";
    await fill(store, "a/sent", 2, { 1: { sender: member, silent: true } });
    await writer.run("a/sent", commands.deleteMessage(1));
    await fill(store, "a/mentioned", 1, { 1: { mentions: ["carol", member] } });
    await fill(store, "a/other", 1, { 1: { sender: "bobby", mentions: ["bo"] } });
    await fill(store, "b", 1, {});
    await writer.run("b", commands.ack({ member, deliveredSeq: 1, readSeq: 1 }));
    for (const room of ["b joined", "b/left"]) await writer.run(room, openRoom([member]));
    await writer.run("b joined", append({ sender: member }));
    await writer.run("b/left", commands.leave({ member }));

    for (const step of [() => store, () => store.reopen(), () => compact(store).then(() => store)]) {
      store = await step();
      const { traces } = store.storage;
      expect(await roomsOf(store, member)).toEqual(["a/mentioned", "a/sent", "b", "b joined", "b/left"]);
      expect(await traces.rooms(member, "a/", "", 9)).toEqual(["a/mentioned", "a/sent"]);
      expect(await traces.rooms(member, "", "a/mentioned", 2)).toEqual(["a/sent", "b"]);
      expect(await traces.rooms(member, "b", "b", 9)).toEqual(["b joined", "b/left"]);
      expect(await roomsOf(store, "nobody")).toEqual([]);
    }
  });

  test("spans cover a member's messages and mentions, and little else", async ({ scope }) => {
    let store = await open(scope);
    const [sent, mentioned] = [{ sender: "bob" }, { mentions: ["bob"] }];
    await fill(store, "r", 6000, { 1: sent, 128: sent, 129: mentioned, 3000: mentioned, 6000: sent });
    await store.writer.run("r", commands.deleteMessage(3000));
    for (const step of [() => store, () => store.reopen()]) {
      store = await step();
      const seqs = await covered(store, "bob", "r");
      expect(seqs).toEqual(expect.arrayContaining([1, 128, 129, 3000, 6000]));
      expect(seqs.length).toBeLessThan(3100);
      expect(await covered(store, "bob", "r", 128)).toEqual(expect.arrayContaining([129, 3000, 6000]));
      expect(await covered(store, "bob", "r", 6000)).toEqual([]);
      expect(await covered(store, "nobody", "r")).toEqual([]);
    }
  });

  test("an import is found, in place of a namesake too, and through a compaction in its middle", async ({
    scope,
  }) => {
    const store = await open(scope);
    await fill(store, "r", 300, { 300: { sender: "earlier" } });
    await destroyRoom(store.storage, "r");
    const staged = store.storage.stage("r");
    await staged.add(
      store.change("r", undefined, (draft) => {
        draft.append(text("", { sender: "sender", mentions: ["mentioned"] }));
        draft.cursors.ack({ member: "guest", deliveredSeq: 1, readSeq: 1 });
      }),
    );
    await compact(store);
    expect(await staged.publish()).toBe("stored");
    await compact(store);

    for (const member of ["sender", "mentioned", "guest"])
      expect(await roomsOf(store, member)).toEqual(["r"]);
    for (const member of ["sender", "mentioned"]) expect(await covered(store, member, "r")).toContain(1);
    expect(await roomsOf(store, "earlier")).toEqual([]);
  });

  test("a compaction takes out what was erased, trimmed, destroyed or discarded, and no more", async ({
    scope,
  }) => {
    const store = await open(scope);
    const { storage, writer } = store;
    const senders = { 1: "trimmed", 2: "kept", 1990: "trimmed", 2001: "erased", 2002: "kept", 2003: "kept" };
    const special = Object.fromEntries(Object.entries(senders).map(([seq, sender]) => [seq, { sender }]));
    await fill(store, "r", 2010, { ...special, 2001: { sender: "erased", mentions: ["mentioned"] } });
    for (const member of ["erased", "reader"]) await writer.run("r", commands.join({ member }));
    await fill(store, "gone", 1, { 1: { sender: "kept" } });
    await fill(store, "untouched", 1, {});
    const staged = storage.stage("untouched");
    await staged.add(store.change("untouched", undefined, (draft) => draft.append(text("", special[1]))));
    await staged.discard();
    await compact(store);

    await writer.run("r", eraseMessages("r", 0, [2001, 2002]));
    await writer.run("r", eraseCursor("r", "erased"));
    const measured = (await storage.room("r")).state;
    await writer.run("r", trim("r", { throughSeq: 2000, bodyBytes: 0, measured, endSeq: 2000 }));
    await destroyRoom(storage, "gone");
    await compact(store);

    for (const member of ["trimmed", "erased", "mentioned"]) expect(await roomsOf(store, member)).toEqual([]);
    for (const member of ["kept", "reader"]) expect(await roomsOf(store, member)).toEqual(["r"]);
    const seqs = await covered(store, "kept", "r");
    expect([seqs.includes(2003), seqs.includes(2)]).toEqual([true, false]);
    await writer.run("r", append({ sender: "erased" }));
    expect(await covered(await store.reopen(), "erased", "r")).toContain(2011);
  });
});
