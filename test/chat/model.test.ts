import fc from "fast-check";
import { describe, expect } from "vitest";
import { test } from "../support/test.js";
import { appendAll, BACK_ENDS, fetchAll, follow, startChat } from "./support.js";

const BYTES_CLIFF = 3000;
const MSGS_CLIFF = 70;
const DEVICES_MAX = 2;

/** The rules of a room, in the plainest form. A method gives the answer, or the reason it is refused. */
class ModelRoom {
  closed = false;
  messages = [];
  cursors = new Map();
  /** For each deleted seq, the head at the time. */
  tombstones = new Map();

  /** `devices` has each member's devices, and is shared by all rooms. */
  constructor(devices) {
    this.devices = devices;
  }

  get bodyBytes() {
    return this.messages.reduce((sum, { body }) => sum + body.length, 0);
  }

  append({ kind, sender, body, idempotencyKey: key, expectedHead }) {
    const first = key && this.messages.find((held) => held.key === key && held.sender === sender);
    if (first)
      return first.kind === kind && first.body.equals(body)
        ? { seq: first.seq, duplicate: true }
        : "KEY_REUSED";
    if (this.closed) return "ROOM_CLOSED";
    if (expectedHead !== undefined && expectedHead !== this.messages.length) return "CHAT_RETRY";
    if (this.bodyBytes + body.length > BYTES_CLIFF) return "ROOM_BYTES_CLIFF";
    if (this.messages.length === MSGS_CLIFF) return "ROOM_MSGS_CLIFF";
    return {
      seq: this.messages.push({ seq: this.messages.length + 1, kind, sender, body, key }),
      duplicate: false,
    };
  }

  ack({ member, device, deliveredSeq, readSeq }) {
    if (Math.max(deliveredSeq, readSeq) > this.messages.length) return "SEQ_OUT_OF_RANGE";
    if (!this.admit(member, device)) return "LIMIT_REACHED";
    const cursor = this.#cursor(member);
    const before = this.#delivered(member, device);
    const mark = Math.max(before, deliveredSeq, readSeq);
    const advanced = readSeq > cursor.readSeq || mark > before;
    if (device) cursor.marks.set(device, mark);
    cursor.readSeq = Math.max(cursor.readSeq, readSeq);
    cursor.deliveredSeq = Math.max(cursor.deliveredSeq, deliveredSeq, readSeq);
    return { advanced, cursor: { ...this.view(member), deliveredSeq: mark } };
  }

  admit(member, device) {
    const devices = this.devices.get(member) ?? new Set();
    if (!device || devices.has(device)) return true;
    return devices.size < DEVICES_MAX && this.devices.set(member, devices.add(device));
  }

  joinRoom({ member, fromNow }) {
    const cursor = this.#cursor(member);
    if (!cursor.joined && fromNow) {
      cursor.startSeq = cursor.deliveredSeq = cursor.readSeq = this.messages.length;
      cursor.marks.clear();
    }
    cursor.joined = true;
    return { cursor: this.view(member) };
  }

  leaveRoom({ member }) {
    this.#cursor(member).joined = false;
    return { cursor: this.view(member) };
  }

  deleteMessage({ seq }) {
    if (seq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    if (this.tombstones.has(seq)) return { alreadyDeleted: true };
    this.tombstones.set(seq, this.messages.length);
    return { alreadyDeleted: false };
  }

  closeRoom() {
    this.closed = true;
    return { room: this.counters() };
  }

  reopenRoom() {
    this.closed = false;
    return { room: this.counters() };
  }

  fetch({ afterSeq, beforeSeq, limit, newestFirst }) {
    const within = this.visible().filter(({ seq }) => seq > afterSeq && (beforeSeq === 0 || seq < beforeSeq));
    const messages = (newestFirst ? within.reverse() : within).slice(0, limit);
    return { messages, hasMore: within.length > limit, headSeq: this.messages.length };
  }

  backlog({ member, device }) {
    const at = this.#delivered(member, device);
    const deletedSeqs = [...this.tombstones]
      .filter(([seq, head]) => seq <= at && at <= head)
      .map(([seq]) => seq);
    return { messages: this.visible().slice(at), deletedSeqs };
  }

  counters() {
    const { closed, bodyBytes } = this;
    return { closed, bodyBytes, headSeq: this.messages.length, deletedCount: this.tombstones.size };
  }

  visible() {
    return this.messages.map(({ seq, kind, sender, body }) => {
      const deleted = this.tombstones.has(seq);
      return { seq, kind, sender, deleted, body: deleted ? Buffer.alloc(0) : body };
    });
  }

  view(member) {
    const { deliveredSeq, readSeq } = this.#cursor(member);
    const unread = this.visible().filter(({ seq, deleted }) => seq > readSeq && !deleted).length;
    return { member, deliveredSeq, readSeq, unread };
  }

  #delivered(member, device) {
    const { deliveredSeq, startSeq, marks } = this.#cursor(member);
    return device ? (marks.get(device) ?? startSeq) : deliveredSeq;
  }

  #cursor(member) {
    if (!this.cursors.has(member))
      this.cursors.set(member, { deliveredSeq: 0, readSeq: 0, startSeq: 0, marks: new Map(), joined: false });
    return this.cursors.get(member);
  }
}

const room = fc.constantFrom("a..b", "*", "../x");
const member = fc.constantFrom("@zoë:example.org", "auth0|42", "\uffee", "😀");
const namedDevice = fc.constantFrom("phone", "lap.top", "📺");
const device = fc.oneof(fc.constant(""), namedDevice);
const seq = fc.nat(40);
const append = fc.record({
  kind: fc.constantFrom(1, 1, 1, 6),
  sender: fc.constantFrom("alice", "\ufeffbob"),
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
    step(8, "openRoom"),
    step(2, "closeRoom"),
    step(8, "reopenRoom"),
    step(40, "append", { append }),
    step(14, "appendStream", { appends: fc.array(append, { maxLength: 8 }) }),
    step(20, "ack", { member, device, deliveredSeq: seq, readSeq: fc.oneof(fc.constant(0), seq) }),
    step(8, "joinRoom", { member, fromNow: fc.boolean() }),
    step(4, "leaveRoom", { member }),
    step(14, "deleteMessage", { seq: seq.map((n) => n + 1) }),
    step(10, "fetch", {
      afterSeq: fc.nat(20),
      beforeSeq: seq,
      limit: fc.integer({ min: 1, max: 9 }),
      newestFirst: fc.boolean(),
    }),
    step(10, "subscribe", { member, device }),
    step(4, "forgetDevice", { member, device: namedDevice }),
    step(1, "restart", { signal: fc.constantFrom("SIGKILL", "SIGTERM") }),
  ),
  { minLength: 350, maxLength: 400 },
);

const answerOf = (call) => call.catch((error) => error.reason ?? error);
const expectAnswer = (actual, expected) =>
  typeof expected === "string" ? expect(actual).toBe(expected) : expect(actual).toMatchObject(expected);

async function play({ service, chat, devices }, rooms, { rpc, room, request }) {
  const model = rooms.get(room);
  if (rpc === "restart") {
    await service.restart(request.signal);
  } else if (rpc === "openRoom") {
    rooms.set(room, model ?? new ModelRoom(devices));
    expectAnswer(
      await answerOf(chat.openRoom({ room })),
      model ? "ROOM_EXISTS" : { room: { name: room, headSeq: 0 } },
    );
  } else if (rpc === "appendStream") {
    const results = await appendAll(
      chat,
      request.appends.map((one) => ({ room, ...one })),
      3,
    );
    for (const [index, one] of request.appends.entries()) {
      expectAnswer(results[index].refusal?.reason ?? results[index], model?.append(one) ?? "ROOM_NOT_FOUND");
    }
  } else if (rpc === "forgetDevice") {
    await chat.forgetDevice(request);
    devices.get(request.member)?.delete(request.device);
    for (const { cursors } of rooms.values()) cursors.get(request.member)?.marks.delete(request.device);
  } else if (rpc === "subscribe") {
    const stream = follow(chat.subscribe({ room, ...request }));
    if (!model) return expect((await stream.ended).reason).toBe("ROOM_NOT_FOUND");
    if (!model.admit(request.member, request.device))
      return expect((await stream.ended).reason).toBe("LIMIT_REACHED");
    await stream.caughtUp();
    stream.cancel();
    expect({ messages: stream.messages(), deletedSeqs: stream.deletedSeqs() }).toMatchObject(
      model.backlog(request),
    );
  } else {
    const fields = request.append ?? request;
    expectAnswer(await answerOf(chat[rpc]({ room, ...fields })), model?.[rpc](fields) ?? "ROOM_NOT_FOUND");
  }
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("random calls and restarts give what a simple model gives", async ({ scope }) => {
    const limits = { room_bytes_cliff: BYTES_CLIFF, room_msgs_cliff: MSGS_CLIFF, page_size_max: 9 };
    const running = await startChat(scope, store, {
      ...limits,
      member_devices_max: DEVICES_MAX,
      journal_bytes_max: 4000,
      cache_bytes_max: 2048,
    });
    const { chat } = running;
    running.devices = new Map();
    let run = 0;
    const property = fc.asyncProperty(steps, async (script) => {
      const rooms = new Map();
      run++;
      for (const one of script) await play(running, rooms, { ...one, room: `${run}/${one.room}` });
      for (const [room, model] of rooms) {
        const joined = [...model.cursors]
          .filter(([, cursor]) => cursor.joined)
          .map(([name]) => Buffer.from(name));
        expect(await fetchAll(chat, room)).toMatchObject(model.visible());
        expect(await chat.getRoom({ room })).toMatchObject({ room: model.counters() });
        expect((await chat.listMembers({ room })).cursors).toMatchObject(
          joined.sort(Buffer.compare).map((name) => model.view(`${name}`)),
        );
        expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
      }
    });
    await fc.assert(property, { seed: 20261225, numRuns: 3, endOnFailure: true });
  });
});
