import fc from "fast-check";
import { describe, expect } from "vitest";
import { appendAll, BACK_ENDS, message, startChat } from "../chat/support.js";
import { PATIENT } from "../cluster/support.js";
import { test } from "../support/test.js";
import { groupNamed, startWorker } from "./support.js";

/** A room in the plainest form: the bodies that a reader can see, by seq. No two bodies are the same. */
class ModelRoom {
  bodies = new Map();

  constructor(openedSeq = 0) {
    this.head = this.trimmed = openedSeq;
  }
}

/** A search index that a group keeps. It holds what was committed, and fails on a gap or a repeat. */
class Index {
  rooms = new Map();
  #destroyedHeads;

  constructor(destroyedHeads) {
    this.#destroyedHeads = destroyedHeads;
  }

  take({ room: name, destroyed, trimmedThroughSeq, deletedSeqs, messages }) {
    if (destroyed) return this.rooms.delete(name);
    const room = this.rooms.get(name) ?? new ModelRoom(this.#destroyedHeads.get(name));
    if (name) this.rooms.set(name, room);
    if (trimmedThroughSeq > 0) {
      expect(trimmedThroughSeq).toBeGreaterThan(room.trimmed);
      trim(room, trimmedThroughSeq);
    }
    for (const seq of deletedSeqs) {
      expect(seq).toBeLessThanOrEqual(room.head);
      room.bodies.delete(seq);
    }
    for (const { seq, deleted, body } of messages) {
      expect(seq).toBe(++room.head);
      if (!deleted) room.bodies.set(seq, body.toString());
    }
  }
}

function trim(room, throughSeq) {
  room.trimmed = Math.max(room.trimmed, throughSeq);
  room.head = Math.max(room.head, throughSeq);
  for (const seq of room.bodies.keys()) if (seq <= throughSeq) room.bodies.delete(seq);
}

const room = fc.constantFrom("in/a..b", "in/*", "in/😀", "out");
const group = fc.constantFrom("all", "in");
/** Picks one of however many there are. */
const pick = fc.nat(1000);
const step = (weight, name, fields) => ({
  weight,
  arbitrary: fc.record({ name: fc.constant(name), ...fields }),
});
const steps = fc.array(
  fc.oneof(
    step(40, "append", { room, count: fc.integer({ min: 1, max: 8 }) }),
    step(14, "remove", { room, pick, erase: fc.boolean() }),
    step(4, "trim", { room, pick }),
    step(3, "destroy", { room }),
    step(12, "consume", { group, frame: pick, within: pick }),
    step(4, "consume", { group }),
    step(1, "deleteGroup", { group }),
    step(1, "restart", { signal: fc.constantFrom("SIGKILL", "SIGTERM") }),
  ),
  { minLength: 250, maxLength: 260 },
);

/** Makes each call on the store and on the model. A run's rooms and groups have its own prefix. */
class Run {
  rooms = new Map();
  indexes = new Map();
  /** The seq that the next room of each name goes on from. */
  #destroyedHeads = new Map();
  #sent = 0;

  constructor({ chat, service }, prefix) {
    Object.assign(this, { chat, service, prefix });
  }

  async append({ room, count }) {
    if (!this.rooms.has(room)) await this.chat.openRoom({ room });
    const model = this.rooms.get(room) ?? new ModelRoom(this.#destroyedHeads.get(room));
    const bodies = Array.from({ length: count }, () => `${++this.#sent}`);
    for (const body of bodies) model.bodies.set(++model.head, body);
    this.rooms.set(room, model);
    await appendAll(
      this.chat,
      bodies.map((body) => message(room, body)),
    );
  }

  async remove({ room, pick, erase }) {
    const model = this.rooms.get(room);
    if (!model || model.head === model.trimmed) return;
    const seq = model.head - (pick % (model.head - model.trimmed));
    model.bodies.delete(seq);
    await (erase ? this.chat.eraseMessages({ room, seqs: [seq] }) : this.chat.deleteMessage({ room, seq }));
  }

  async trim({ room, pick }) {
    const model = this.rooms.get(room);
    if (!model) return;
    const throughSeq = 1 + (pick % model.head);
    trim(model, throughSeq);
    await this.chat.trimRoom({ room, throughSeq });
  }

  async destroy({ room }) {
    if (!this.rooms.has(room)) return;
    this.#destroyedHeads.set(room, this.rooms.get(room).head);
    this.rooms.delete(room);
    await this.chat.destroyRoom({ room });
  }

  /** Commits up to a message of one frame or, with no `frame`, everything. */
  async consume({ group, frame, within }) {
    const request = { group: this.prefix + group, prefix: this.prefix + (group === "in" ? "in/" : "") };
    const index = this.indexes.get(group) ?? new Index(this.#destroyedHeads);
    this.indexes.set(group, index);
    const worker = await startWorker(this.chat, request).caughtUp();
    const taken = worker.frames.slice(
      0,
      frame === undefined ? undefined : 1 + (frame % worker.frames.length),
    );
    const last = taken.at(-1);
    if (frame !== undefined) last.messages.splice(1 + (within % last.messages.length));
    for (const one of taken) index.take(one);
    expect(await worker.commit(last, last.messages.at(-1)?.seq)).toEqual({ expired: false });
    await worker.leave();
    if (frame !== undefined) return;
    expect(index.rooms).toEqual(new Map([...this.rooms].filter(([name]) => name.startsWith(request.prefix))));
    expect(await groupNamed(this.chat, request.group)).toMatchObject({ lag: 0 });
  }

  async deleteGroup({ group }) {
    if (this.indexes.delete(group)) await this.chat.deleteGroup({ group: this.prefix + group });
  }

  restart({ signal }) {
    return this.service.restart(signal);
  }
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("an index that a group keeps through random calls and restarts ends as a copy of the rooms", async ({
    scope,
  }) => {
    const small = { page_size_max: 5, page_size_default: 5, journal_bytes_max: 4000, cache_bytes_max: 2048 };
    const running = await startChat(scope, store, { ...PATIENT, ...small, allow_erase: true });
    let runs = 0;
    const property = fc.asyncProperty(steps, async (script) => {
      const run = new Run(running, `${++runs}/`);
      for (const one of script) await run[one.name]({ ...one, room: run.prefix + one.room });
      for (const group of ["all", "in"]) await run.consume({ group });
    });
    await fc.assert(property, { seed: 20261226, numRuns: 1, endOnFailure: true });
  });
});
