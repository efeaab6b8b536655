import { Device } from "./device.js";
import { Disk } from "./disk.js";
import { Process } from "./process.js";
import { CUT_OFF, openCall } from "./wire.js";

/** The outcomes that a fault may give a call. */
export const FAILURES = [CUT_OFF, "OUTCOME_UNKNOWN", "STORE_UNAVAILABLE"];
/** No fault here damages what was flushed, so the store must never believe that one has. */
const NEVER_LOGGED = /missing|cannot be replayed|damage|unexpectedly/;
const CRASH_DISTANCES = [
  ["disk call", 12],
  ["disk call", 60],
  ["event", 100],
];

/** The last of a call's responses, or else the reason that it failed. */
export const lastOf = (frames) => (typeof frames === "string" ? frames : frames.at(-1));

/** A disk, and the chat-store that a supervisor keeps running on it. */
export class Machine {
  disk = new Disk();
  starts = 0;
  #conf;
  #process;
  #isListening = false;
  /** The crash to come: `{ kind, unit, left }`. */
  #planned;

  /** With `relapseChance`, the power goes soon after a crash, often during the recovery. */
  constructor({ clock, random, conf, note, ignoredFlushes, relapseChance = 0 }) {
    Object.assign(this, { clock, random, note, relapseChance, device: new Device(random, ignoredFlushes) });
    this.#conf = conf;
  }

  start() {
    const process = new Process(this);
    this.#process = process;
    this.starts++;
    process.start(this.#conf).then(
      () => {
        this.#isListening ||= process.isAlive;
      },
      (error) => {
        if (!process.isAlive) return;
        if (/ENOSPC|EIO|no space|i\/o error/i.test(error.message)) this.crash("refused start");
        else this.clock.fail(error);
      },
    );
  }

  /** Plans a "kill" or a "power cut", for when the process has come to `count` of its "disk call"s or "event"s. */
  planCrash(kind, unit, count) {
    this.#planned ??= { kind, unit, left: count };
  }

  planRandomCrash(kind) {
    const [unit, most] = this.random.pick(CRASH_DISTANCES);
    this.planCrash(kind, unit, this.random.between(1, most));
  }

  crash(kind) {
    const { random, device } = this;
    this.note(this.#isListening ? kind : `${kind}, not serving`);
    this.disk =
      kind === "power cut" ? this.disk.afterPowerCut(random, device.sectorBytes) : this.disk.afterKill();
    this.#isListening = false;
    this.#process.die();
    if (random.chance(this.relapseChance)) this.planRandomCrash("power cut");
    this.clock.after(random.between(1, 5), () => this.start());
  }

  stopCleanly() {
    if (!this.#isListening) return;
    const process = this.#process;
    this.#isListening = false;
    process.stop().then(() => process.isAlive && this.crash("clean stop"), this.clock.fail);
  }

  /** For a while the disk has little or no space left, or some of its writes fail. */
  troubleDisk(kind) {
    const { random, device } = this;
    if (device.isFaulty) return;
    this.note(kind);
    if (kind === "full disk") device.capacityBytes = this.disk.usedBytes + random.pick([0, 300, 3000]);
    else device.errorRate = random.pick([0.05, 0.3, 0.7]);
    this.clock.after(random.between(2, 60), () => device.mend());
  }

  async until(isMet, what, limitMs = 60_000) {
    const endMs = this.clock.nowMs + limitMs;
    for (let pauseMs = 0.5; !isMet(); pauseMs *= 1.3) {
      if (this.clock.nowMs > endMs) throw new Error(`waited in vain until ${what()}`);
      await this.clock.sleep(pauseMs);
    }
  }

  /** After this, a write whose outcome was unknown has either landed or never will. */
  healthy() {
    return this.until(
      () => this.#isListening && this.#process.health.serving,
      () => "the service was healthy",
    );
  }

  async open(rpc, requests, onFrame) {
    while (!this.#isListening) await this.clock.sleep(1);
    return openCall(this.#process, rpc, requests, onFrame);
  }

  /** Gives all the responses, or else the reason that it failed. */
  async stream(rpc, requests) {
    const frames = [];
    const outcome = await (await this.open(rpc, requests, (frame) => void frames.push(frame))).ended;
    return outcome === "OK" ? frames : outcome;
  }

  /** Gives the last response, or else the reason that it failed. */
  async call(rpc, request) {
    return lastOf(await this.stream(rpc, [request]));
  }

  /** As `stream`, for a call that is safe to repeat until no fault stops it. */
  async insist(rpc, request) {
    for (;;) {
      const frames = await this.stream(rpc, [request]);
      if (!FAILURES.includes(frames)) return frames;
      await this.healthy();
    }
  }

  /** As `call`, likewise. */
  async ask(rpc, request) {
    return lastOf(await this.insist(rpc, request));
  }

  /** As `ask`, where a refusal fails the run. */
  async demand(rpc, request) {
    const answer = await this.ask(rpc, request);
    if (typeof answer === "string") throw new Error(`${rpc} ${JSON.stringify(request)} got ${answer}`);
    return answer;
  }

  reached(unit) {
    const planned = this.#planned;
    if (planned?.unit !== unit || --planned.left > 0) return;
    this.#planned = undefined;
    this.crash(planned.kind);
  }

  halted(cause) {
    if (cause.includes("EIO")) this.crash("halt");
    else this.clock.fail(new Error(cause));
  }

  logged(message, fields) {
    if (NEVER_LOGGED.test(message))
      this.clock.fail(
        new Error(`the store logged: ${message} ${JSON.stringify(fields)}`, { cause: fields.err }),
      );
    else this.note(`log: ${message}`);
  }
}
