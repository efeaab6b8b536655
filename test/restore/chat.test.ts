import { landmarkOf } from "@postroom/client";
import { expect } from "vitest";
import { BACK_ENDS } from "../chat/support.js";
import { spawnPostroom } from "../cli/support.js";
import { all, bodies, brief, chatClient, follow, proxyTo, say, startWithRoom } from "../client/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { backlogOf, CHANGED, startRestorable } from "./support.js";

/** Each room is backed up at seq 1 and read to seq 3. It gets this many new messages after the restore. */
const NEW_MESSAGES = { shorter: 1, equal: 2, longer: 3 };
const ROOMS = Object.keys(NEW_MESSAGES);
const MANUAL = { ack: "manual" };

const delivered = async (chat, room, member) => (await chat.ack({ room, member })).cursor.deliveredSeq;

test.for(BACK_ENDS)(
  "on %s, every reader of lost messages is told, and no stale ack counts",
  async (store, { scope }) => {
    const { direct, proxy, newReader, backUp, restore } = await startRestorable(scope, "chat-store", store, {
      page_size_default: 3,
    });
    const append = async (room, count, text) => {
      for (const n of range(1, count)) await direct.append(say(`${text} ${n}`, { room }));
    };
    for (const room of ROOMS) {
      await direct.openRoom({ room });
      await direct.joinRoom({ room, member: `inbox-${room}` });
      await append(room, 1, "kept");
    }
    await backUp();
    const readers = [];
    for (const room of ROOMS) {
      await append(room, 2, "lost");
      const chat = newReader();
      const loops = [
        chat.inbox({ member: `inbox-${room}` }),
        chat.subscribe({ room, member: "auto" }),
        chat.subscribe({ room, member: "manual" }, MANUAL),
      ];
      // This one is given no message, so all that it knows of the history is where it started.
      loops.push(newReader().subscribe({ room, member: "late", afterSeq: 3 }));
      const [[, , last]] = await Promise.all(loops.map(backlogOf));
      await append(room, 1, "unread");
      const pages = chat.history({ room });
      for (const _ of range(1, 3)) await pages.next();
      readers.push({ room, chat, loops, pages, landmark: landmarkOf(last) });
    }
    proxy.cut();
    await restore();
    for (const room of ROOMS) await append(room, NEW_MESSAGES[room], "new");
    proxy.mend();

    for (const { room, chat, loops, pages, landmark } of readers) {
      const changed = { ...CHANGED, metadata: { room, head: String(1 + NEW_MESSAGES[room]) } };
      for (const { ended } of loops.map(follow)) expect(await ended).toMatchObject(changed);
      await expect(pages.next()).rejects.toMatchObject(changed);
      await expect(chat.deleteMessage({ room, seq: 2 })).rejects.toMatchObject(changed);
      await expect(
        direct.subscribe({ room, member: "m", afterSeq: 3, landmark }).next(),
      ).rejects.toMatchObject(changed);
      await expect(
        direct.inbox({ member: "m", landmarks: [{ room, landmark }] }).next(),
      ).rejects.toMatchObject(changed);
      // What another member is given through the same client does not make the first one's ack good.
      await backlogOf(chat.subscribe({ room, member: "other" }, MANUAL));
      await expect(chat.ack({ room, member: "manual", readSeq: 2 })).rejects.toMatchObject(changed);
      for (const member of [`inbox-${room}`, "auto", "manual"])
        expect(await delivered(direct, room, member)).toBe(0);

      const again = await backlogOf(chat.subscribe({ room, member: "manual" }, MANUAL));
      expect(again.map(({ body }) => body.toString())).toEqual(await bodies(direct, room));
      expect(await chat.ack({ room, member: "manual", readSeq: 2 })).toMatchObject({ advanced: true });
    }
  },
);

test.for(BACK_ENDS)(
  "on %s, a restore that holds all that a reader saw raises no alarm",
  async (store, { scope }) => {
    const { direct, proxy, newReader, backUp, restore } = await startRestorable(scope, "chat-store", store);
    await direct.openRoom({ room: "r" });
    await direct.joinRoom({ room: "r", member: "bob" });
    for (const body of ["one", "two"]) await direct.append(say(body));
    await backUp();
    const chat = newReader();
    const loops = [chat.inbox({ member: "bob" }), chat.subscribe({ room: "r", member: "ann" })].map(follow);
    await expect.poll(() => delivered(direct, "r", "bob")).toBe(2);
    await expect.poll(() => delivered(direct, "r", "ann")).toBe(2);
    proxy.cut();
    await direct.append(say("lost unseen"));
    await restore();
    await direct.deleteMessage({ room: "r", seq: 2 });
    await direct.append(say("new"));
    proxy.mend();

    for (const { seen } of loops) {
      await expect
        .poll(() => brief(seen))
        .toEqual(["message r 1", "message r 2", "caught_up", "deleted r 2", "message r 3"]);
    }
    await expect.poll(() => delivered(direct, "r", "bob")).toBe(3);
  },
);

test("an ack that waited through a restore moves no cursor", async ({ scope }) => {
  const { server, direct, proxy, newReader, backUp, restore } = await startRestorable(
    scope,
    "chat-store",
    "embedded",
  );
  await direct.openRoom({ room: "r" });
  await backUp();
  for (const body of ["lost 1", "lost 2"]) await direct.append(say(body));
  const loop = newReader().subscribe({ room: "r", member: "bob" });
  await loop.next();
  proxy.cut();
  // Asking for the next event queues the ack. The loop then stays paused, so only that ack is sent.
  await loop.next();
  await restore();
  await direct.append(say("new"));
  proxy.mend();

  await expect.poll(() => server.metric('postroom_refusals_total{reason="HISTORY_CHANGED"}')).toBe(1);
  expect(await delivered(direct, "r", "bob")).toBe(0);
  await expect(loop.next()).rejects.toMatchObject(CHANGED);
});

test("a deletion that a restore undid does not hide the next one at that seq", async ({ scope }) => {
  const { direct, proxy, newReader, backUp, restore } = await startRestorable(
    scope,
    "chat-store",
    "embedded",
  );
  const bob = { room: "r", member: "bob" };
  await direct.openRoom({ room: "r" });
  await backUp();
  await direct.append(say("lost"));
  await direct.ack({ ...bob, deliveredSeq: 1 });
  await direct.deleteMessage({ room: "r", seq: 1 });
  const { seen } = follow(newReader().subscribe(bob));
  await expect.poll(() => seen.length).toBe(2);
  proxy.cut();
  await restore();
  await direct.append(say("new"));
  proxy.mend();
  await expect.poll(() => seen.length).toBe(3);

  await direct.deleteMessage({ room: "r", seq: 1 });

  await expect.poll(() => brief(seen)).toEqual(["deleted r 1", "caught_up", "message r 1", "deleted r 1"]);
});

test("an inbox of more rooms than one request names is checked in all of them", async ({ scope }) => {
  const { direct, proxy, newReader, backUp, restore } = await startRestorable(
    scope,
    "chat-store",
    "embedded",
  );
  const fill = async (room) => {
    await direct.openRoom({ room });
    await Promise.all([direct.joinRoom({ room, member: "bob" }), direct.append(say("hello", { room }))]);
  };
  await Promise.all(range(1, 1000).map((n) => fill(`room-${n}`)));
  await backUp();
  const { seen, ended } = follow(newReader().inbox({ member: "bob" }, MANUAL));
  await expect.poll(() => seen.length).toBe(1001);
  await fill("lost");
  await expect.poll(() => seen.length).toBe(1002);
  proxy.cut();
  await restore();
  proxy.mend();

  expect(await ended).toMatchObject({ ...CHANGED, metadata: { room: "lost", seq: "1", head: "0" } });
});

test("a loop follows its room to a new store, but not to a namesake with the same times", async ({
  scope,
}) => {
  const [old, moved] = await Promise.all([startWithRoom(scope), startWithRoom(scope)]);
  // A room whose newest message is ahead of the clock gives that time to every later one.
  const ahead = Date.now() + 3_600_000;
  await old.chat.append(say("first"));
  const [{ epochMs }] = await all(old.chat.history({ room: "r" }));
  const text = Buffer.concat((await all(old.chat.exportRoom({ room: "r" }))).map(({ chunk }) => chunk));
  const chunks = [text.toString().replace(`m|1|${epochMs}|`, `m|1|${ahead}|`)];
  for (const room of ["same", "namesake"]) await old.chat.importRoom({ room, chunks });
  for (const room of ["same", "namesake"]) await old.chat.append(say("second", { room }));
  await moved.chat.importRoom({ room: "same", chunks: old.chat.exportRoom({ room: "same" }) });
  await moved.chat.importRoom({ room: "namesake", chunks });
  expect(await moved.chat.append(say("another", { room: "namesake" }))).toMatchObject({ epochMs: ahead });
  await moved.chat.append(say("third", { room: "same" }));
  const proxy = await proxyTo(scope, old.server);
  const reader = chatClient(scope, { address: [proxy.address, moved.server.address] });
  const [same, namesake] = ["same", "namesake"].map((room) =>
    reader.subscribe({ room, member: "bob" }, MANUAL),
  );
  await Promise.all([same, namesake].map(backlogOf));

  proxy.cut();

  expect((await same.next()).value).toMatchObject({ seq: 3, body: Buffer.from("third") });
  await expect(namesake.next()).rejects.toMatchObject(CHANGED);
});

test("chat tail says what happened and what to do", async ({ scope }) => {
  const { direct, proxy, backUp, restore } = await startRestorable(scope, "chat-store", "embedded");
  await direct.openRoom({ room: "r" });
  await backUp();
  await direct.append(say("lost"));
  const tail = spawnPostroom(scope, ["chat", "tail", "r", "-f", "--address", proxy.address]);
  await tail.printed(/lost/);
  proxy.cut();
  await restore();
  await direct.append(say("new"));
  proxy.mend();

  expect(await tail.exited).toBe(1);
  expect(tail.stderr).toMatch(/HISTORY_CHANGED: .*seq 1 of the room "r".*restored.*read it again/);
});
