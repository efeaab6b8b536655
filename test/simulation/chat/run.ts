import { Random } from "../random.js";
import { randomConf } from "./conf.js";
import { countersOf, History, isUnknown } from "./history.js";
import { Clock } from "./machine/clock.js";
import { FAILURES, Machine } from "./machine/machine.js";
import { Inbox, Subscriber, Worker } from "./readers.js";
import { Remains } from "./remains.js";
import { DEVICES, MEMBERS, READER, Work } from "./work.js";

const ROUNDS = 50;
const ROOMS_MAX = 5;
const RUN_MS_MAX = 600_000;

/**
 * One seed's story: rounds of overlapping calls, with faults planned before some of them. Readers, checkpoints and
 * compactions go on across the rounds.
 */
export class Run {
  /** All that happened, in order. */
  trace = [];
  counts = {};
  #histories = ["a", "b/1", "b/2"].map((room) => new History(room));
  #remains = new Remains();
  #isCompacting = false;
  #checkedStarts = 0;
  #random;
  #machine;
  #work;
  #readers;

  constructor(seed, ignoredFlushes) {
    const [random, clock] = [new Random(seed), new Clock()];
    const note = (what, ...details) => {
      this.counts[what] = (this.counts[what] ?? 0) + 1;
      this.trace.push([clock.nowMs, what, ...details]);
    };
    const machine = new Machine({
      clock,
      random,
      conf: randomConf(random),
      note,
      ignoredFlushes,
      relapseChance: 0.3,
    });
    this.#random = random;
    this.#machine = machine;
    this.#work = new Work(random);
    this.#readers = [new Subscriber(machine, "a"), new Inbox(machine), new Worker(machine)];
  }

  play() {
    return this.#machine.clock.run(() => this.#story(), RUN_MS_MAX);
  }

  async #story() {
    const [machine, random] = [this.#machine, this.#random];
    if (random.chance(0.3)) machine.planRandomCrash(random.pick(["kill", "power cut"]));
    machine.start();
    for (const reader of this.#readers) reader.run().catch(machine.clock.fail);
    for (let round = 0; round < ROUNDS; round++) {
      this.#planFault();
      if (random.chance(0.06)) this.#compact().catch(machine.clock.fail);
      if (random.chance(0.1)) random.pick(this.#readers).hangUp();
      await this.#round();
      if (random.chance(0.03)) await this.#expectCaughtUp();
    }
    await machine.healthy();
    machine.crash("power cut");
    await this.#expectCaughtUp();
    for (const history of this.#histories) {
      await this.#readWhole(history);
      const audit = await machine.ask("auditRoom", { room: history.room });
      history.see("the audit", audit, (model) => (model.isDestroyed ? "ROOM_NOT_FOUND" : { problems: [] }));
    }
    this.#remains.check(machine.disk);
  }

  #planFault() {
    const machine = this.#machine;
    const weights = { none: 80, "power cut": 8, kill: 3, "clean stop": 1, "full disk": 3, "failing disk": 5 };
    const fault = this.#random.weighted(weights);
    if (fault === "power cut" || fault === "kill") machine.planRandomCrash(fault);
    if (fault === "clean stop") machine.clock.after(this.#random.below(3), () => machine.stopCleanly());
    if (fault.endsWith("disk")) machine.troubleDisk(fault);
    if (fault.endsWith("disk") && this.#random.chance(0.3))
      machine.planRandomCrash(this.#random.pick(["kill", "power cut"]));
  }

  async #round() {
    const [machine, random] = [this.#machine, this.#random];
    const kind = random.weighted({ writes: 90, eraseMember: 2, forgetDevice: 2, copy: 3, expire: 1 });
    const calls = await {
      writes: () => this.#write(),
      eraseMember: () => this.#inEveryRoom(kind, { member: random.pick(MEMBERS) }),
      forgetDevice: () =>
        this.#inEveryRoom(kind, { member: random.pick(MEMBERS), device: random.pick(DEVICES) }),
      copy: () => this.#copy(random.pick(this.#histories)),
      expire: () => this.#expire(random.pick(this.#histories)),
    }[kind]();
    const isUnsure = calls.some(isUnknown);
    if (isUnsure) await machine.healthy();
    const hasRestarted = this.#checkedStarts !== machine.starts;
    this.#checkedStarts = machine.starts;
    for (const history of this.#histories) {
      const own = calls.filter(({ request }) => request.room === history.room);
      if (own.length > 0) history.add(own);
      const isInDoubt = own.length > 0 && (isUnsure || history.models.length > 1);
      if (isInDoubt || random.chance(hasRestarted ? 0.6 : 0.05)) await this.#readWhole(history);
      if (random.chance(0.15)) await this.#readPage(history);
    }
    this.#checkReaders();
    this.#remains.gone(this.#histories);
  }

  /** Up to three calls to each room, some of them appends in one frame. */
  async #write() {
    const [machine, random] = [this.#machine, this.#random];
    const chosen = this.#histories.flatMap((history) =>
      Array.from({ length: random.pick([0, 0, 1, 1, 2, 3]) }, () => this.#work.write(history)),
    );
    const isStreaming = random.chance(0.3);
    const streamed = chosen.filter(({ rpc }) => isStreaming && rpc === "append");
    const stream = async () => {
      const answer = await machine.call("appendStream", { appends: streamed.map(({ request }) => request) });
      for (const [at, call] of streamed.entries()) {
        const result = answer.results?.[at] ?? answer;
        Object.assign(call, { isStreamed: true, answer: result.refusal?.reason ?? result });
      }
    };
    const send = async (call) => {
      await machine.clock.sleep(random.pick([0, 0, 0.1, 1]));
      call.answer = await machine.call(call.rpc, call.request);
    };
    await Promise.all([
      streamed.length > 0 && stream(),
      ...chosen.filter((call) => !streamed.includes(call)).map(send),
    ]);
    for (const { rpc, request, answer } of chosen) {
      machine.note("write", rpc, request, answer);
      if (FAILURES.includes(answer)) machine.note(`write: ${answer}`);
    }
    return chosen;
  }

  async #inEveryRoom(rpc, request) {
    const answer = await this.#machine.ask(rpc, request);
    this.#machine.note(rpc, request, answer);
    return this.#histories.map(({ room }) => ({ rpc, request: { ...request, room }, answer }));
  }

  /** Imports a room's export under a new name. */
  async #copy({ room, models }) {
    const [source] = models;
    if (this.#histories.length === ROOMS_MAX || models.length > 1 || source.isDestroyed) return [];
    const copy = new History(`copy ${this.#histories.length}`);
    this.#histories.push(copy);
    const chunks = await this.#machine.insist("exportRoom", { room });
    const frames = await this.#machine.stream(
      "importRoom",
      chunks.map(({ chunk }) => ({ room: copy.room, chunk })),
    );
    const answer = typeof frames === "string" ? frames : frames[0];
    this.#machine.note("import", room, copy.room, answer);
    return [{ rpc: "importRoom", request: { room: copy.room }, source, answer }];
  }

  /** Gives a room a short retention until the store has trimmed all of it. */
  async #expire({ room, model }) {
    const machine = this.#machine;
    if (model.isDestroyed || model.messages.length === 0) return [];
    await machine.demand("updateRoom", { room, retentionMs: 50 });
    while ((await machine.demand("getRoom", { room })).room.firstSeq <= model.messages.length)
      await machine.clock.sleep(100);
    const { erasedBytes } = (await machine.demand("updateRoom", { room, retentionMs: 0 })).room;
    machine.note("expiry", room);
    return [{ rpc: "expire", request: { room, erasedBytes }, answer: {} }];
  }

  async #compact() {
    const machine = this.#machine;
    if (this.#isCompacting) return;
    this.#isCompacting = true;
    const gone = this.#remains.gone(this.#histories);
    const answer = await machine.call("compact", {});
    this.#isCompacting = false;
    machine.note(`compaction: ${answer.done ? "done" : answer}`);
    if (!answer.done && ![...FAILURES, "LIMIT_REACHED"].includes(answer))
      throw new Error(`Compact got ${answer}`);
    if (!answer.done) return;
    this.#remains.compacted(gone);
    this.#remains.check(machine.disk);
    this.#remains.check(machine.disk.afterPowerCut(this.#random, machine.device.sectorBytes));
  }

  async #readWhole(history) {
    const [machine, { room }] = [this.#machine, history];
    const seen = await machine.ask("getRoom", { room });
    history.see("the room", seen, (model) =>
      model.isDestroyed ? "ROOM_NOT_FOUND" : { room: countersOf(model) },
    );
    if (!seen.room) return;
    const messages = [];
    for (let page = { hasMore: true }; page.hasMore; messages.push(...page.messages))
      page = await machine.demand("fetch", { room, afterSeq: messages.at(-1)?.seq });
    history.see("the messages", { ...messages }, (model) => ({ ...model.fetched() }));
    for (const model of history.models)
      for (const { seq, epochMs } of messages) model.messages[seq - 1].epochMs = epochMs;
    const cursors = [];
    for (let page = {}; page.nextPageToken !== ""; cursors.push(...page.cursors))
      page = await machine.demand("listMembers", { room, pageToken: page.nextPageToken });
    history.see("the members", cursors, (model) =>
      model
        .listMembers({})
        .cursors.map((one) => (one.member === READER ? { ...one, deliveredSeq: undefined } : one)),
    );
    machine.note("read", room);
  }

  async #readPage(history) {
    const fields = this.#work.page(history.model);
    const page = await this.#machine.ask("fetch", { room: history.room, ...fields });
    // A page may end early, at its size in bytes.
    const limit = page.hasMore ? page.messages.length : fields.limit;
    history.see(`the page ${JSON.stringify(fields)}`, page, (model) =>
      model.isDestroyed ? "ROOM_NOT_FOUND" : model.fetch({ ...fields, limit }),
    );
    this.#machine.note("read", history.room, fields);
  }

  #checkReaders() {
    for (const history of this.#histories) {
      for (const reader of this.#readers) reader.copyOf(history.room).check(history);
      history.before = history.models;
    }
  }

  async #expectCaughtUp() {
    const lags = () =>
      this.#readers.flatMap((reader) =>
        this.#histories.flatMap((history) => {
          const lag = reader.follows(history) && reader.copyOf(history.room).lagBehind(history.model);
          return lag ? [`the ${reader.name} ${lag}, in ${history.room}`] : [];
        }),
      );
    await this.#machine.until(() => lags().length === 0, lags);
    this.#checkReaders();
  }
}
