import { beforeAll, describe, expect } from "vitest";
import { DURABLE_STORES } from "../board/support.js";
import { BACK_ENDS, startChat } from "../chat/support.js";
import { all, brief, chatClient, follow, say } from "../client/support.js";
import { emptyStore, jetStreamStore, migrated } from "../migrate/support.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { loadRelease } from "../support/release.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";

/** Small, so that the release leaves some commits in LMDB and some in the journal. */
const ROWS = { journal_bytes_max: 8000 };
const ROOMS = ["closed", "empty", "r"];

let release;
beforeAll(async () => {
  release = await loadRelease();
}, 600_000);

function oldClient(scope, { address }, Client = release.ChatClient) {
  const client = new Client({ address });
  scope.defer(() => client.close());
  return client;
}

/** Leaves 60 messages in "r", of which bob has read 20 and been delivered 40, and two more rooms. */
async function fill(chat) {
  for (const room of ROOMS) {
    await chat.openRoom({ room });
    await chat.joinRoom({ room, member: "bob" });
  }
  await chat.append(say(Buffer.alloc(600_000, "large"), { room: "closed" }));
  await chat.closeRoom({ room: "closed" });
  for (const n of range(1, 60))
    await chat.append(say(`${n}`.padEnd(200), { sender: n % 4 ? "alice" : "bob", idempotencyKey: `k${n}` }));
  for (const seq of [5, 30]) await chat.deleteMessage({ room: "r", seq });
  await chat.ack({ room: "r", member: "bob", deliveredSeq: 40, readSeq: 20 });
  await chat.joinRoom({ room: "r", member: "zoë", fromNow: true });
  await chat.leaveRoom({ room: "r", member: "zoë" });
}

/** All that the release's client can read. */
async function contents(chat) {
  const ofRoom = async (room) => ({
    messages: (await all(chat.history({ room }))).map((one) => ({
      ...one,
      body: one.body.toString("latin1"),
    })),
    members: await all(chat.listMembers({ room })),
    audit: await chat.auditRoom({ room }),
  });
  return {
    rooms: await all(chat.listRooms()),
    inbox: await all(chat.listInbox({ member: "bob" })),
    each: await Promise.all(ROOMS.map(ofRoom)),
  };
}

async function backlog(events) {
  const seqs = [];
  for await (const event of events) {
    if (event.type === "caught_up") break;
    if (event.type === "message") seqs.push(event.seq);
  }
  return seqs;
}

/** Uses each of the messenger's features on rooms that `fill` made. */
async function expectMessengerFeatures(chat) {
  const bob = { room: "r", member: "bob" };
  const history = await all(chat.history({ room: "r" }));
  const unread = history.filter(({ seq, deleted }) => seq > 20 && !deleted);
  const badge = unread.filter(({ sender }) => sender !== "bob").length;
  const { epochMs: sinceMs } = history[44];
  expect((await chat.fetch({ room: "r", sinceMs, limit: 1 })).messages).toEqual([
    history.find(({ epochMs }) => epochMs === sinceMs),
  ]);
  for (const device of ["phone", "laptop"]) {
    expect(await backlog(chat.subscribe({ ...bob, device }))).toEqual(unread.map(({ seq }) => seq));
    expect(await backlog(chat.subscribe({ ...bob, device }))).toEqual([]);
  }

  await chat.append(say("edited", { replacesSeq: 59 }));
  await chat.append(say("👍", { silent: true }));
  await chat.updateRoom({ room: "r", metadata: Buffer.from("Title") });

  expect((await chat.fetch({ room: "r", afterSeq: 58, limit: 1 })).messages).toMatchObject([
    { editedSeq: 61 },
  ]);
  const conversations = await all(chat.listConversations({ member: "bob" }));
  expect(conversations.map(({ room }) => room.name)).toEqual(["r", "closed", "empty"]);
  expect(conversations[0]).toMatchObject({
    room: { metadata: Buffer.from("Title"), lastMessageMs: history[59].epochMs },
    cursor: { badge },
    lastMessage: { seq: 60 },
  });
}

/** What `fill` left is all there, and takes the new features. */
async function expectUpgraded(scope, service, before) {
  const old = oldClient(scope, service);
  expect(await contents(old)).toEqual(before);
  const repeat = say("1".padEnd(200), { idempotencyKey: "k1" });
  expect(await old.append(repeat)).toMatchObject({ seq: 1, duplicate: true });
  await expectMessengerFeatures(chatClient(scope, { address: service.address }));
  const after = await contents(old);
  for (const { audit } of after.each) expect(audit).toEqual({ ok: true, problems: [] });
  return after;
}

describe.for(["SIGTERM", "SIGKILL"])("what the release stored before a %s", (signal) => {
  test("in a folder opens whole, gains the new features, and is then closed to the release", async ({
    scope,
  }) => {
    const service = await startService(scope, "chat-store", ROWS, { root: release.root });
    const old = oldClient(scope, service);
    await fill(old);
    const before = await contents(old);

    service.options = {};
    await service.restart(signal);

    const after = await expectUpgraded(scope, service, before);
    await service.child.kill("SIGKILL");
    service.options = { root: release.root };
    expect(await service.spawn().exited).toBe(1);
    expect(service.child.stdout + service.child.stderr).toContain("upgrade postroom");
    service.options = {};
    await service.start();
    expect(await contents(old)).toEqual(after);
  });

  test("on JetStream moves whole to PostgreSQL, and gains the new features", async ({ scope }) => {
    const from = jetStreamStore((await startNats(scope)).url);
    const service = await startService(scope, "chat-store", from, { root: release.root });
    const old = oldClient(scope, service);
    await fill(old);
    const before = await contents(old);
    await service.child.kill(signal);

    const to = await emptyStore(scope, "postgres");
    await migrated(scope, from, to);

    await expectUpgraded(scope, await startService(scope, "chat-store", to), before);
  });
});

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("the release's plane text imports", async ({ scope }) => {
    const from = oldClient(scope, await startService(scope, "chat-store", {}, { root: release.root }));
    const { service } = await startChat(scope, store);
    const to = oldClient(scope, service);
    await fill(from);

    for (const room of ROOMS) {
      const chunks = (await all(from.exportRoom({ room }))).map(({ chunk }) => chunk);
      await to.importRoom({ room, chunks });
    }

    expect(await contents(to)).toEqual(await contents(from));
    await expectMessengerFeatures(chatClient(scope, { address: service.address }));
  });

  test("the release's client works beside one that uses the new features", async ({ scope }) => {
    const { service } = await startChat(scope, store);
    const [old, chat] = [oldClient(scope, service), chatClient(scope, { address: service.address })];
    await fill(old);
    await old.ack({ room: "closed", member: "bob", deliveredSeq: 1 });
    await old.ack({ room: "r", member: "bob", deliveredSeq: 60 });
    const { seen } = follow(old.inbox({ member: "bob" }));
    await expect.poll(() => brief(seen)).toContain("caught_up");
    seen.length = 0;

    await chat.updateRoom({ room: "r", metadata: Buffer.from("Title") });
    await chat.append(say("edited", { replacesSeq: 59 }));
    await chat.ack({ room: "r", member: "alice", device: "phone", readSeq: 61 });
    await expect.poll(() => brief(seen)).toEqual(["message r 61"]);
    await service.restart("SIGKILL");
    await old.deleteMessage({ room: "r", seq: 59 });
    await old.append(say("62"));

    await expect
      .poll(() => brief(seen).sort())
      .toEqual(["deleted r 59", "deleted r 61", "message r 61", "message r 62"]);
    await expect(old.append(say("late", { room: "closed" }))).rejects.toMatchObject({
      reason: "ROOM_CLOSED",
    });
  });
});

test.for(DURABLE_STORES)(
  "the release's %s board opens whole after a kill, and its client goes on",
  async (store, { scope }) => {
    const rows = store === "jetstream" ? { store, nats_url: (await startNats(scope)).url } : {};
    const service = await startService(scope, "board", rows, { root: release.root });
    const old = oldClient(scope, service, release.BoardClient);
    await old.register({ paneId: "p1", persona: "architect" });
    const { threadId } = await old.startThread({ paneId: "p1", text: "Split the parser." });
    await old.reply({ paneId: "p2", threadId, text: "I will take the lexer." });
    const read = () => Promise.all([all(old.listPosts()), all(old.listThreads()), old.getRoster()]);
    const before = await read();

    service.options = {};
    await service.restart("SIGKILL");

    expect(await read()).toEqual(before);
    expect(await old.reply({ paneId: "p1", threadId, text: "Thanks." })).toMatchObject({
      ordinal: 3,
      durable: true,
    });
  },
);
