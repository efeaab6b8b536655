import fc from "fast-check";
import { describe, expect } from "vitest";
import { compact } from "../compact/support.js";
import { test } from "../support/test.js";
import { BADGE_MAX, BYTES_CLIFF, DEVICES_MAX, EDITS_MAX, ModelRoom, MSGS_CLIFF } from "./model-room.js";
import {
  appendAll,
  BACK_ENDS,
  eraseMember,
  exportText,
  fetchAll,
  follow,
  importText,
  startChat,
} from "./support.js";

const room = fc.constantFrom("a..b", "*", "../x");
const member = fc.constantFrom("@zoë:example.org", "auth0|42", "\uffee", "😀");
const namedDevice = fc.constantFrom("phone", "lap.top", "📺");
const device = fc.oneof(fc.constant(""), namedDevice);
const seq = fc.nat(40);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const dryRun = fc.constantFrom(false, false, true);
const metadata = fc.constantFrom("", "Title", "\0").map((text) => Buffer.from(text));
const append = fc.record({
  kind: fc.constantFrom(1, 1, 1, 6),
  sender: fc.constantFrom("@zoë:example.org", "@zoë:example.org", "\ufeffbob"),
  silent: fc.constantFrom(false, false, false, true),
  replacesSeq: fc.oneof({ arbitrary: fc.constant(0), weight: 2 }, { arbitrary: fc.nat(12), weight: 1 }),
  body: fc.oneof(
    fc.constant(Buffer.alloc(0)),
    fc.uint8Array({ maxLength: 200, size: "max" }).map(Buffer.from),
  ),
  idempotencyKey: fc.oneof(
    fc.constant(""),
    fc.nat(60).map((n) => `k${n}`),
  ),
  expectedHead: fc.oneof({ arbitrary: fc.constant(undefined), weight: 9 }, { arbitrary: seq, weight: 1 }),
});
const step = (weight, rpc, fields = {}) => ({
  weight,
  arbitrary: fc.record({ rpc: fc.constant(rpc), room, request: fc.record(fields) }),
});
const steps = fc.array(
  fc.oneof(
    step(8, "openRoom", { members: fc.oneof(fc.constant([]), fc.array(member, { maxLength: 3 })), metadata }),
    step(4, "updateRoom", {
      metadata: maybe(metadata),
      bytesCliff: maybe(fc.constantFrom(0, 0, 900, 5000)),
      msgsCliff: maybe(fc.constantFrom(0, 0, 20, 90)),
    }),
    step(6, "listConversations", { member, pageSize: fc.integer({ min: 1, max: 3 }) }),
    step(2, "closeRoom"),
    step(8, "reopenRoom"),
    step(40, "append", { append }),
    step(14, "appendStream", { appends: fc.array(append, { maxLength: 8 }) }),
    step(20, "ack", { member, device, deliveredSeq: seq, readSeq: fc.oneof(fc.constant(0), seq) }),
    step(8, "joinRoom", { member, fromNow: fc.boolean() }),
    step(4, "leaveRoom", { member }),
    step(14, "deleteMessage", { seq: seq.map((n) => n + 1) }),
    step(14, "fetch", {
      sinceSeq: maybe(seq),
      untilSeq: maybe(seq),
      skipDeleted: fc.boolean(),
      afterSeq: fc.nat(20),
      beforeSeq: seq,
      limit: fc.integer({ min: 1, max: 9 }),
      newestFirst: fc.boolean(),
    }),
    step(10, "subscribe", { member, device }),
    step(4, "forgetDevice", { member, device: namedDevice }),
    step(6, "eraseMessages", {
      seqs: fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1, maxLength: 3 }),
      dryRun,
    }),
    step(2, "eraseMember", { member, dryRun }),
    step(6, "trimRoom", { throughSeq: fc.integer({ min: 1, max: 16 }), byTime: fc.boolean(), dryRun }),
    step(1, "destroyRoom"),
    step(4, "reimport"),
    step(2, "compact"),
    step(1, "restart", { signal: fc.constantFrom("SIGKILL", "SIGTERM") }),
  ),
  { minLength: 350, maxLength: 400 },
);

const answerOf = (call) => call.catch((error) => error.reason ?? error);
const expectAnswer = (actual, expected) =>
  typeof expected === "string" ? expect(actual).toBe(expected) : expect(actual).toMatchObject(expected);

/** Only the server knows the time, so the model takes it from the answer. */
function expectAppended(actual, model, request) {
  const expected = model?.append(request) ?? "ROOM_NOT_FOUND";
  expectAnswer(actual, expected);
  if (expected.seq) model.messages[expected.seq - 1].epochMs ??= actual.epochMs;
}

async function expectConversations(chat, rooms, { member, pageSize }) {
  const listed = [];
  for (let page = { nextPageToken: undefined }; page.nextPageToken !== ""; listed.push(...page.conversations))
    page = await chat.listConversations({ member, pageSize, pageToken: page.nextPageToken });
  const activityOf = ({ room }) => Math.max(room.lastMessageMs, room.createdMs);
  const expected = [...rooms]
    .filter(([, { cursors }]) => cursors.get(member)?.joined)
    .map(([name, model]) => model.conversation(name, member))
    .sort((a, b) => activityOf(b) - activityOf(a) || (a.room.name < b.room.name ? -1 : 1));
  expect(listed.map((one) => ({ lastMessage: undefined, ...one }))).toMatchObject(expected);
}

async function expectMemberErased({ chat, devices }, rooms, request) {
  const parts = [...rooms.values()].map((model) => model.eraseMember(request));
  const total = (field) => parts.reduce((sum, part) => sum + part[field], 0);
  if (!request.dryRun) devices.delete(request.member);
  expect(await eraseMember(chat, request)).toMatchObject({
    searchedRooms: rooms.size,
    erasedCount: total("erasedCount"),
    erasedBytes: total("erasedBytes"),
  });
}

/** Replaces a room by an import of its export. */
async function reimport(chat, room, model) {
  const text = await exportText(chat, room);
  await chat.destroyRoom({ room });
  expect(await importText(chat, room, text)).toMatchObject({ room: model.counters() });
  expect(await exportText(chat, room)).toBe(text);
}

async function play({ service, chat, devices, destroyed }, rooms, { rpc, room, request }) {
  const model = rooms.get(room);
  if (rpc === "restart") {
    await service.restart(request.signal);
  } else if (rpc === "openRoom") {
    const answer = await answerOf(chat.openRoom({ room, ...request }));
    if (model) return expectAnswer(answer, "ROOM_EXISTS");
    const made = new ModelRoom(devices, request.members.length > 0, destroyed.get(room));
    made.createdMs = answer.room.createdMs;
    for (const member of request.members) made.joinRoom({ member });
    expectAnswer(answer, made.updateRoom(request));
    rooms.set(room, made);
  } else if (rpc === "listConversations") {
    await expectConversations(chat, rooms, request);
  } else if (rpc === "fetch") {
    const { sinceSeq, untilSeq, ...bounds } = request;
    const [sinceMs, untilMs] = [sinceSeq, untilSeq].map((seq) => model?.messages[seq]?.epochMs ?? 0);
    const fields = { ...bounds, sinceMs, untilMs };
    expectAnswer(await answerOf(chat.fetch({ room, ...fields })), model?.fetch(fields) ?? "ROOM_NOT_FOUND");
  } else if (rpc === "append") {
    expectAppended(await answerOf(chat.append({ room, ...request.append })), model, request.append);
  } else if (rpc === "appendStream") {
    const results = await appendAll(
      chat,
      request.appends.map((one) => ({ room, ...one })),
      3,
    );
    for (const [index, one] of request.appends.entries()) {
      expectAppended(results[index].refusal?.reason ?? results[index], model, one);
    }
  } else if (rpc === "eraseMember") {
    await expectMemberErased({ chat, devices }, rooms, request);
  } else if (rpc === "trimRoom") {
    const { throughSeq, byTime, dryRun } = request;
    const beforeMs = byTime && model?.messages[throughSeq]?.epochMs;
    const fields = beforeMs ? { beforeMs, dryRun } : { throughSeq, dryRun };
    expectAnswer(
      await answerOf(chat.trimRoom({ room, ...fields })),
      model?.trimRoom(fields) ?? "ROOM_NOT_FOUND",
    );
  } else if (rpc === "destroyRoom") {
    if (model) destroyed.set(room, model);
    if (rooms.delete(room)) expectAnswer(await chat.destroyRoom({ room }), { room: model.counters() });
  } else if (rpc === "compact") {
    await compact(chat);
  } else if (rpc === "reimport") {
    if (model) await reimport(chat, room, model);
  } else if (rpc === "forgetDevice") {
    await chat.forgetDevice(request);
    devices.get(request.member)?.delete(request.device);
    for (const { cursors } of rooms.values()) cursors.get(request.member)?.marks.delete(request.device);
  } else if (rpc === "subscribe") {
    const stream = follow(chat.subscribe({ room, ...request }));
    if (!model) return expect((await stream.ended).reason).toBe("ROOM_NOT_FOUND");
    if (!model.mayRead(request.member)) return expect((await stream.ended).reason).toBe("NOT_A_MEMBER");
    if (!model.admit(request.member, request.device))
      return expect((await stream.ended).reason).toBe("LIMIT_REACHED");
    await stream.caughtUp();
    stream.cancel();
    expect({
      messages: stream.messages(),
      // A notice for a trimmed message may come or not.
      deletedSeqs: stream.deletedSeqs().filter((seq) => seq >= model.firstSeq),
      trims: stream.frames.map(({ trimmedThroughSeq }) => trimmedThroughSeq).filter(Boolean),
    }).toMatchObject(model.backlog(request));
  } else if (rpc === "ack" && request.deliveredSeq + request.readSeq === 0) {
    // That is the receipt for a leave, which membership.test.ts covers.
  } else {
    expectAnswer(await answerOf(chat[rpc]({ room, ...request })), model?.[rpc](request) ?? "ROOM_NOT_FOUND");
  }
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("random calls and restarts give what a simple model gives", async ({ scope }) => {
    const limits = { room_bytes_cliff: BYTES_CLIFF, room_msgs_cliff: MSGS_CLIFF, page_size_max: 9 };
    const running = await startChat(scope, store, {
      ...limits,
      allow_erase: true,
      member_devices_max: DEVICES_MAX,
      message_edits_max: EDITS_MAX,
      badge_max: BADGE_MAX,
      journal_bytes_max: 4000,
      cache_bytes_max: 2048,
    });
    const { chat } = running;
    Object.assign(running, { devices: new Map(), destroyed: new Map() });
    // Rooms of earlier runs stay in their members' conversations.
    const rooms = new Map();
    let run = 0;
    const property = fc.asyncProperty(steps, async (script) => {
      run++;
      for (const one of script) await play(running, rooms, { ...one, room: `${run}/${one.room}` });
      for (const [room, model] of [...rooms].filter(([name]) => name.startsWith(`${run}/`))) {
        const joined = [...model.cursors]
          .filter(([, cursor]) => cursor.joined)
          .map(([name]) => Buffer.from(name));
        expect(await fetchAll(chat, room)).toMatchObject(model.fetched());
        expect(await chat.getRoom({ room })).toMatchObject({ room: model.counters() });
        expect((await chat.listMembers({ room })).cursors).toMatchObject(
          joined.sort(Buffer.compare).map((name) => model.view(`${name}`)),
        );
        expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
      }
    });
    await fc.assert(property, { seed: 20261225, numRuns: 3, endOnFailure: true });
  }, 360_000);
});
