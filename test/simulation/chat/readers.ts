// The three ways to follow rooms. Each reader is slow at times, drops its call at times, and always comes back.

import { Copy } from "./copy.js";
import { FAILURES } from "./machine/machine.js";
import { READER } from "./work.js";

class Reader {
  #copies = new Map();
  #call;
  #isAnswering = false;

  constructor(name, machine) {
    Object.assign(this, { name, machine });
  }

  copyOf(room) {
    if (!this.#copies.has(room)) this.#copies.set(room, new Copy(this));
    return this.#copies.get(room);
  }

  get landmarks() {
    return [...this.#copies].flatMap(([room, { newest }]) =>
      newest ? [{ room, landmark: { seq: newest.seq, epochMs: newest.epochMs } }] : [],
    );
  }

  follows() {
    return true;
  }

  hangUp() {
    this.#call?.cancel();
  }

  async run() {
    const { machine } = this;
    const { clock, random } = machine;
    for (;;) {
      for (const copy of this.#copies.values()) copy.newCall();
      this.#call = await machine.open(this.rpc, [this.request()], (frame) => {
        try {
          this.#take(frame);
        } catch (error) {
          clock.fail(error);
        }
        return random.pick([0, 0, 0, 1, 15]);
      });
      const outcome = await this.#call.ended;
      if (!FAILURES.includes(outcome) && !this.survives?.(outcome))
        throw new Error(`the ${this.name} got ${outcome}`);
      await clock.sleep(random.pick([1, 5, 60]));
    }
  }

  #take(frame) {
    if (frame.damage) throw new Error(`the ${this.name} was told of damage: ${frame.damage.detail}`);
    if (!frame.room) return;
    const { messages, deletedSeqs, trimmedThroughSeq, destroyed, room } = frame;
    const gist = { seqs: messages.map(({ seq }) => seq), deletedSeqs, trimmedThroughSeq, destroyed };
    this.machine.note("frame", this.name, room, gist);
    const copy = this.copyOf(room);
    copy.take(frame);
    if (!this.confirm || this.#isAnswering || this.machine.random.chance(0.5)) return;
    this.#isAnswering = true;
    // Not from inside the server's own write.
    const answer = async () => {
      await this.machine.clock.sleep(0.1);
      const isStored = await this.confirm(frame);
      if (isStored) copy.confirmedSeq = Math.max(copy.confirmedSeq, messages.at(-1)?.seq ?? 0);
      this.#isAnswering = false;
    };
    answer().catch(this.machine.clock.fail);
  }
}

/** It keeps its own place in one room. */
export class Subscriber extends Reader {
  rpc = "subscribe";

  constructor(machine, room) {
    super("subscriber", machine);
    this.room = room;
  }

  follows({ room }) {
    return room === this.room;
  }

  request() {
    const landmark = this.landmarks[0]?.landmark;
    return { room: this.room, asService: true, afterSeq: landmark?.seq ?? 0, landmark };
  }

  survives(outcome) {
    if (outcome !== "ROOM_NOT_FOUND" && outcome !== "HISTORY_CHANGED") return false;
    this.copyOf(this.room).take({ destroyed: true });
    return true;
  }
}

/** A member's device, which acks. */
export class Inbox extends Reader {
  rpc = "subscribeInbox";
  missesImports = true;

  constructor(machine) {
    super("inbox", machine);
  }

  follows({ model }) {
    return model.isDestroyed || model.cursors.get(READER)?.joined;
  }

  request() {
    return { member: READER, device: "tablet", landmarks: this.landmarks };
  }

  async confirm({ room, messages, left }) {
    if (!left && messages.length === 0) return false;
    const ack = { room, member: READER, device: "tablet", deliveredSeq: messages.at(-1)?.seq };
    return typeof (await this.machine.call("ack", ack)) !== "string";
  }
}

/** A worker of the feed, which commits. */
export class Worker extends Reader {
  rpc = "consume";
  hearsOfTrims = true;

  constructor(machine) {
    super("worker", machine);
  }

  request() {
    return { group: "indexer" };
  }

  async confirm({ position }) {
    return (await this.machine.call("commitPosition", { group: "indexer", position })).expired === false;
  }
}
