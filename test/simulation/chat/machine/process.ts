import crypto from "node:crypto";
import { ID_CHARS } from "@postroom/chat-store/storage/embedded/ids";
import { Registry } from "prom-client";
import { START_MS } from "./clock.js";
import { lmdb } from "./lmdb.js";
import { nodeFs } from "./node-fs.js";
import { programIn } from "./program.js";

/** One run of chat-store, from its start to its death. Once it is dead none of its timers fire, and nobody hears it. */
export class Process {
  isAlive = true;
  /** The functions that end its open calls. */
  connections = new Set();
  stderr = [];
  #machine;

  constructor(machine) {
    this.#machine = machine;
  }

  async start(conf) {
    const { definition, Dispatcher, Gatekeeper, Health } = programIn({
      ...this.#modules(),
      globals: this.#globals(),
    });
    const note = (fields, message) => this.isAlive && this.#machine.logged(message ?? fields, fields);
    const log = { debug() {}, info() {}, warn: note, error: note };
    const host = { log, metrics: new Registry(), health: new Health(log), fail: this.#machine.clock.fail };
    this.health = host.health;
    this.dispatcher = new Dispatcher(conf, host, new Gatekeeper(""));
    this.service = await definition.open(conf, host);
  }

  async stop() {
    await this.dispatcher.drain();
    await this.service.close();
  }

  die() {
    this.isAlive = false;
    for (const cut of this.connections) cut();
  }

  after(delayMs, action) {
    return this.#machine.clock.after(delayMs, () => {
      if (this.isAlive) this.#machine.reached("event");
      if (this.isAlive) action();
    });
  }

  /** Does `work` after a while. The main thread hears of it a little later still. */
  inThread(delayMs, work) {
    return new Promise((resolve, reject) => {
      this.after(delayMs, () => {
        try {
          const result = work();
          this.after(0.05, () => resolve(result));
        } catch (error) {
          error.commitError?.catch(() => {});
          this.after(0.05, () => reject(error));
        }
      });
    });
  }

  block(delayMs) {
    this.#machine.clock.nowMs += delayMs;
  }

  diskCall() {
    if (this.isAlive) this.#machine.reached("disk call");
  }

  #modules() {
    const { disk, device, random } = this.#machine;
    const { fs, promises } = nodeFs(disk, device, this);
    const sleep = (delayMs, value, { signal } = {}) =>
      new Promise((resolve, reject) => {
        const abort = () => reject(new DOMException("aborted", "AbortError"));
        if (signal?.aborted) return abort();
        signal?.addEventListener("abort", abort);
        this.after(delayMs, () => {
          signal?.removeEventListener("abort", abort);
          resolve(value);
        });
      });
    return {
      "node:fs": fs,
      "node:fs/promises": promises,
      "node:timers/promises": {
        setTimeout: (ms, ...rest) => sleep(Math.max(1, ms), ...rest),
        setImmediate: () => sleep(0),
      },
      "node:crypto": {
        hash: crypto.hash,
        createHash: crypto.createHash,
        randomBytes: (count) => random.bytes(count),
        randomUUID: () => random.bytes(16).toString("hex"),
        randomInt: (least, bound) => (bound ? random.between(least, bound - 1) : random.below(least)),
      },
      ids: { ID_CHARS, newId: () => random.bytes(ID_CHARS).toString("base64url").slice(0, ID_CHARS) },
      lmdb: lmdb(disk, device, this, fs),
    };
  }

  #globals() {
    const { clock, random } = this.#machine;
    const timer =
      (repeats) =>
      (action, delayMs, ...args) => {
        const handle = { unref: () => handle };
        const arm = () => {
          handle.cancel = this.after(Math.max(1, delayMs), () => {
            if (repeats) arm();
            action(...args);
          });
        };
        arm();
        return handle;
      };
    const clear = (handle) => handle?.cancel();
    return {
      setTimeout: timer(false),
      setInterval: timer(true),
      setImmediate: (action) => this.after(0, action),
      clearTimeout: clear,
      clearInterval: clear,
      performance_now: () => clock.nowMs,
      Date_now: () => START_MS + Math.floor(clock.nowMs),
      Math_random: () => random.below(2 ** 30) / 2 ** 30,
      process_kill: () => this.isAlive && this.#machine.halted(this.stderr.join("")),
      process_exit() {},
    };
  }
}
