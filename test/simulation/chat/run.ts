import { Random } from "../random.js";
import { randomConf } from "./conf.js";
import { History, isUnknown } from "./history.js";
import { Clock } from "./machine/clock.js";
import { FAILURES, Machine } from "./machine/machine.js";
import { Inbox, Subscriber, Worker } from "./readers.js";
import { readPage, readWhole } from "./reads.js";
import { Remains } from "./remains.js";
import { expire, importCopy, inEveryRoom, write } from "./rounds.js";
import { DEVICES, MEMBERS, Work } from "./work.js";

const ROUNDS = 30;
const RUN_MS_MAX = 600_000;

/**
 * One seed's story: rounds of overlapping calls, with faults planned before some of them. Readers, checkpoints and
 * compactions go on across the rounds.
 */
export class Run {
  /** All that happened, in order. */
  trace = [];
  counts = {};
  histories = ["a", "b/1", "b/2"].map((room) => new History(room));
  #remains = new Remains();
  #isCompacting = false;
  #checkedStarts = 0;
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
    this.machine = machine;
    this.work = new Work(random);
    this.#readers = [new Subscriber(machine, "a"), new Inbox(machine), new Worker(machine)];
  }

  play() {
    return this.machine.clock.run(() => this.#story(), RUN_MS_MAX);
  }

  async #story() {
    const { machine } = this;
    const { random } = machine;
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
    for (const history of this.histories) {
      await readWhole(this, history);
      const audit = await machine.ask("auditRoom", { room: history.room });
      history.see("the audit", audit, (model) => (model.isDestroyed ? "ROOM_NOT_FOUND" : { problems: [] }));
    }
    this.#remains.check(machine.disk);
  }

  #planFault() {
    const { machine } = this;
    const { random } = machine;
    const weights = { none: 80, "power cut": 8, kill: 3, "clean stop": 1, "full disk": 3, "failing disk": 5 };
    const fault = random.weighted(weights);
    if (fault === "power cut" || fault === "kill") machine.planRandomCrash(fault);
    if (fault === "clean stop") machine.clock.after(random.below(3), () => machine.stopCleanly());
    if (fault.endsWith("disk")) machine.troubleDisk(fault);
    if (fault.endsWith("disk") && random.chance(0.3))
      machine.planRandomCrash(random.pick(["kill", "power cut"]));
  }

  async #round() {
    const { machine } = this;
    const { random } = machine;
    const kind = random.weighted({ writes: 90, eraseMember: 2, forgetDevice: 2, copy: 3, expire: 1 });
    const calls = await {
      writes: () => write(this),
      eraseMember: () => inEveryRoom(this, kind, { member: random.pick(MEMBERS) }),
      forgetDevice: () =>
        inEveryRoom(this, kind, { member: random.pick(MEMBERS), device: random.pick(DEVICES) }),
      copy: () => importCopy(this, random.pick(this.histories)),
      expire: () => expire(this, random.pick(this.histories)),
    }[kind]();
    // A refused write must not be found later, even if no other has taken its place.
    if (calls.some(({ answer }) => answer === "STORE_UNAVAILABLE") && random.chance(0.2))
      machine.planCrash(random.pick(["kill", "power cut"]), "event", 1);
    const isUnsure = calls.some(isUnknown);
    if (isUnsure) await machine.healthy();
    const hasRestarted = this.#checkedStarts !== machine.starts;
    this.#checkedStarts = machine.starts;
    for (const history of this.histories) {
      const own = calls.filter(({ request }) => request.room === history.room);
      if (own.length > 0) history.add(own);
      const isInDoubt = own.length > 0 && (isUnsure || history.models.length > 1);
      if (isInDoubt || random.chance(hasRestarted ? 0.6 : 0.05)) await readWhole(this, history);
      if (random.chance(0.15)) await readPage(this, history);
    }
    this.#checkReaders();
    this.#remains.gone(this.histories);
  }

  async #compact() {
    const { machine } = this;
    if (this.#isCompacting) return;
    this.#isCompacting = true;
    const gone = this.#remains.gone(this.histories);
    const answer = await machine.call("compact", {});
    this.#isCompacting = false;
    machine.note(`compaction: ${answer.done ? "done" : answer}`);
    if (!answer.done && ![...FAILURES, "LIMIT_REACHED"].includes(answer))
      throw new Error(`Compact got ${answer}`);
    if (!answer.done) return;
    this.#remains.compacted(gone);
    this.#remains.check(machine.disk);
    this.#remains.check(machine.disk.afterPowerCut(machine.random, machine.device.sectorBytes));
  }

  #checkReaders() {
    for (const history of this.histories) {
      for (const reader of this.#readers) reader.copyOf(history.room).check(history);
      history.before = history.models;
    }
  }

  async #expectCaughtUp() {
    const lags = () =>
      this.#readers.flatMap((reader) =>
        this.histories.flatMap((history) => {
          const lag = reader.follows(history) && reader.copyOf(history.room).lagBehind(history.model);
          return lag ? [`the ${reader.name} ${lag}, in ${history.room}`] : [];
        }),
      );
    await this.machine.until(() => lags().length === 0, lags);
    this.#checkReaders();
  }
}
