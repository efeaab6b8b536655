import fc from "fast-check";
import { describe, expect } from "vitest";
import { compact } from "../compact/support.js";
import { test } from "../support/test.js";
import { EDITS_MAX, MENTIONS_MAX, NO_LINKS, REACTION_BODIES_MAX, REACTION_BYTES_MAX } from "./model-log.js";
import {
  BADGE_MAX,
  BYTES_CLIFF,
  DEVICES_MAX,
  MEMBER_METADATA_BYTES_MAX,
  ModelRoom,
  MSGS_CLIFF,
} from "./model-room.js";
import { steps } from "./model-steps.js";
import {
  answerOf,
  expectAnswer,
  expectAppend,
  expectSomeOrder,
  expectStream,
  requestOf,
  seqAt,
} from "./model-writes.js";
import { BACK_ENDS, eraseMember, exportText, fetchAll, follow, importText, startChat } from "./support.js";

const roomsOf = (member, rooms) => [...rooms].filter(([, { cursors }]) => cursors.get(member)?.joined);

function badgeOf(member, rooms) {
  const parts = roomsOf(member, rooms)
    .map(([, model]) => model.view(member))
    .map(({ muted, badge, mentionCount }) => (muted ? mentionCount : badge));
  return { member, badge: parts.reduce((sum, part) => sum + part, 0), rooms: parts.filter(Boolean).length };
}

function forget({ devices }, rooms, { member, device }) {
  devices.get(member)?.delete(device);
  for (const { cursors } of rooms.values()) cursors.get(member)?.marks.delete(device);
}

/** The time of a device's last use is not exact, so the server says which one gave way to a new one. */
async function expectDeviceReplaced(running, rooms, { member, device }) {
  const known = running.devices.get(member);
  if (!(known?.size > DEVICES_MAX)) return;
  const listed = (await running.chat.listDevices({ member })).devices.map(({ name }) => name);
  const gone = [...known].find((name) => name !== device && !listed.includes(name));
  forget(running, rooms, { member, device: gone });
  expect(listed.sort()).toEqual([...known].sort());
}

async function expectConversations(chat, rooms, request) {
  const { member, prefix, unreadOnly } = request;
  const listed = [];
  for (let page = { nextPageToken: undefined }; page.nextPageToken !== ""; listed.push(...page.conversations))
    page = await chat.listConversations({ ...request, pageToken: page.nextPageToken });
  const activityOf = ({ room }) => Math.max(room.lastMessageMs, room.createdMs);
  const expected = roomsOf(member, rooms)
    .map(([name, model]) => model.conversation(name, member))
    .filter(({ room, cursor }) => room.name.startsWith(prefix) && (cursor.badge > 0 || !unreadOnly))
    .sort((a, b) => activityOf(b) - activityOf(a) || (a.room.name < b.room.name ? -1 : 1));
  expect(listed.map((one) => ({ lastMessage: undefined, ...one }))).toMatchObject(expected);
}

async function expectMemberErased({ chat, devices }, rooms, request) {
  const parts = [...rooms.values()].map((model) => model.eraseMember(request));
  const total = (field) => parts.reduce((sum, part) => sum + part[field], 0);
  if (!request.dryRun) devices.delete(request.member);
  expect(await eraseMember(chat, request)).toMatchObject({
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

/** Reacts twice to a message that has had a reaction, and may take the first back between. */
async function reactAgain(chat, room, model, { back, body, takeBack }) {
  const earlier = model.messages.findLast(({ seq, reactsToSeq }) => reactsToSeq && seq <= seqAt(model, back));
  if (!earlier) return;
  const { sender, reactsToSeq, seq } = earlier;
  const reaction = { ...NO_LINKS, kind: 1, sender, reactsToSeq, idempotencyKey: "", mentions: [] };
  await expectAppend(chat, room, model, { ...reaction, body });
  if (takeBack) expectAnswer(await chat.deleteMessage({ room, seq }), model.deleteMessage({ seq }));
  await expectAppend(chat, room, model, { ...reaction, body: earlier.body });
}

/** Reads the first page of the timeline, and the thread of each message that has or is a reply. */
async function readAll(chat, room, model, { asMember }) {
  const seqs = model.messages.flatMap(({ seq, parentSeq }) => (parentSeq ? [parentSeq, seq] : []));
  const whole = { afterSeq: 0, beforeSeq: 0, sinceMs: 0, untilMs: 0, limit: 9, timeline: true, asMember };
  const pages = [...new Set([0, ...seqs])].map(async (parentSeq) => {
    const fields = { ...whole, parentSeq };
    expectAnswer(await answerOf(chat.fetch({ room, ...fields })), model.fetch(fields));
  });
  await Promise.all(pages);
}

/** An apt request names a member of the room, if that has any. */
function withAptMember(request, model) {
  const field = request.member ? "member" : "asMember";
  if (!request.apt || !request[field] || model?.cursors.get(request[field])?.joined) return request;
  const [member = request[field]] = [...(model?.cursors ?? [])].find(([, { joined }]) => joined) ?? [];
  return { ...request, [field]: member };
}

async function play(running, rooms, { rpc, room, request: asked }) {
  const { service, chat, devices, destroyed } = running;
  const model = rooms.get(room);
  const request = withAptMember(asked, model);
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
  } else if (rpc === "getBadges") {
    expect((await chat.getBadges(request)).badges).toEqual(request.members.map((one) => badgeOf(one, rooms)));
  } else if (rpc === "updateMember" && request.metadata?.length > MEMBER_METADATA_BYTES_MAX) {
    expectAnswer(await answerOf(chat.updateMember({ room, ...request })), "LIMIT_REACHED");
  } else if (rpc === "deleteMessage") {
    const seq = seqAt(model, request.back);
    expectAnswer(
      await answerOf(chat.deleteMessage({ room, seq })),
      model?.deleteMessage({ seq }) ?? "ROOM_NOT_FOUND",
    );
  } else if (rpc === "fetch") {
    const { sinceSeq, untilSeq, back, ...bounds } = request;
    const [sinceMs, untilMs] = [sinceSeq, untilSeq].map((seq) => model?.messages[seq]?.epochMs ?? 0);
    const fields = { ...bounds, sinceMs, untilMs, parentSeq: back === undefined ? 0 : seqAt(model, back) };
    expectAnswer(await answerOf(chat.fetch({ room, ...fields })), model?.fetch(fields) ?? "ROOM_NOT_FOUND");
  } else if (rpc === "append") {
    await expectAppend(chat, room, model, requestOf(request.append, model));
  } else if (rpc === "appendStream") {
    await expectStream(chat, room, model, request.appends);
  } else if (rpc === "retry") {
    const first = model?.messages.findLast(({ seq, key }) => key && seq <= seqAt(model, request.back));
    if (first?.request) await expectAppend(chat, room, model, first.request);
  } else if (rpc === "readAll") {
    if (model) await readAll(chat, room, model, request);
  } else if (rpc === "reactAgain") {
    if (model) await reactAgain(chat, room, model, request);
  } else if (rpc === "atOnce") {
    if (model) await expectSomeOrder(chat, room, model, request.calls);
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
    forget(running, rooms, request);
  } else if (rpc === "subscribe") {
    const stream = follow(chat.subscribe({ room, ...request }));
    if (!model) return expect((await stream.ended).reason).toBe("ROOM_NOT_FOUND");
    if (!model.mayRead(request.member)) return expect((await stream.ended).reason).toBe("NOT_A_MEMBER");
    model.admit(request.member, request.device);
    await stream.caughtUp();
    stream.cancel();
    expect({
      messages: stream.messages(),
      deletedSeqs: stream.deletedSeqs().filter((seq) => model.isNoticeDue(request.member, seq)),
      deletions: stream.frames
        .flatMap(({ deletions }) => deletions)
        .filter(({ seq }) => seq >= model.firstSeq),
      trims: stream.frames.map(({ trimmedThroughSeq }) => trimmedThroughSeq).filter(Boolean),
    }).toMatchObject(model.backlog(request));
  } else if (rpc === "ack" && request.deliveredSeq + request.readSeq === 0) {
    // That is the receipt for a leave, which membership.test.ts covers.
  } else {
    expectAnswer(await answerOf(chat[rpc]({ room, ...request })), model?.[rpc](request) ?? "ROOM_NOT_FOUND");
  }
  if (request.device) await expectDeviceReplaced(running, rooms, request);
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("random calls and restarts give what a simple model gives", async ({ scope }) => {
    const limits = { room_bytes_cliff: BYTES_CLIFF, room_msgs_cliff: MSGS_CLIFF, page_size_max: 9 };
    const running = await startChat(scope, store, {
      ...limits,
      allow_erase: true,
      member_devices_max: DEVICES_MAX,
      message_edits_max: EDITS_MAX,
      message_mentions_max: MENTIONS_MAX,
      reaction_bytes_max: REACTION_BYTES_MAX,
      reaction_bodies_max: REACTION_BODIES_MAX,
      member_metadata_bytes_max: MEMBER_METADATA_BYTES_MAX,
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
      for (const one of script) {
        await play(running, rooms, { ...one, room: `${run}/${one.room}` }).catch((error) => {
          error.message += `\nin step ${script.indexOf(one)} of run ${run}: ${JSON.stringify(one)}`;
          throw error;
        });
      }
      for (const [room, model] of [...rooms].filter(([name]) => name.startsWith(`${run}/`))) {
        expect(await fetchAll(chat, room)).toMatchObject(model.fetched());
        expect(await chat.getRoom({ room })).toMatchObject({ room: model.counters() });
        expect(await chat.listMembers({ room })).toMatchObject(model.listMembers({}));
        expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
      }
    });
    await fc.assert(property, { seed: 20261225, numRuns: 3, endOnFailure: true });
  }, 360_000);
});
