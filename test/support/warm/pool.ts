import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { repoRoot } from "../scope.js";

const HOST = join(repoRoot, "test/support/warm/host.js");
/** Follows a command's output on each pipe. It is one character, so no read can split it, and Unicode never assigns it. */
const END_MARK = "\ufdd0";
const IDLE_MAX = 8;
/** Bounds what stopped services leave behind in a process. */
const RUNS_MAX = 200;

/** The idle processes, by the code that they have loaded. */
const idle = new Map();

/** A process of `host.js`. It ends with the test worker that started it. */
class Host {
  #process;
  #runs = 0;
  /** The exit code, or the name of the signal that ended the process. */
  #closed;
  /** After a kill or a freeze, it runs nothing more. */
  #isSpent = false;

  constructor(kind) {
    this.kind = kind;
    const options = { execArgv: [], silent: true, serialization: "advanced" };
    this.#process = fork(HOST, [process.env.COMPILED_COMMAND, repoRoot, END_MARK], options);
    this.pid = this.#process.pid;
    this.#process.stdin.end();
    this.#closed = once(this.#process, "close").then(([code, signal]) => code ?? signal);
  }

  get isAlive() {
    return this.#process.connected;
  }

  /** Gives the command's exit code once all its output is heard, or else how the process ended. */
  run(command, heard) {
    const outputs = ["stdout", "stderr"].map((name) => this.#relay(name, heard));
    return Promise.race([
      Promise.all([this.#ask({ command }), ...outputs]).then(([code]) => code),
      this.#closed,
    ]);
  }

  signal(name) {
    if (name === "SIGKILL" || name === "SIGSTOP") this.#isSpent = true;
    this.#process.kill(name);
  }

  /** Makes it idle, or ends it. Its answer shows that no late signal has killed it. */
  async release() {
    const others = idle.get(this.kind);
    const isWanted = !this.#isSpent && ++this.#runs < RUNS_MAX && others.length < IDLE_MAX;
    if (isWanted && (await Promise.race([this.#ask({}).then(() => true), this.#closed])) === true) {
      others.push(this);
    } else {
      this.#process.kill("SIGKILL");
      await this.#closed;
    }
  }

  #ask(message) {
    // A message that cannot be sent is reported by the process's end.
    this.#process.send(message, () => {});
    return new Promise((resolve) => this.#process.once("message", ({ answer }) => resolve(answer)));
  }

  #relay(name, heard) {
    const pipe = this.#process[name].setEncoding("utf8");
    return new Promise((resolve) => {
      pipe.on("data", function relay(text) {
        const [own, after] = text.split(END_MARK);
        heard(name, own);
        if (after === undefined) return;
        pipe.off("data", relay).pause();
        resolve();
      });
      pipe.resume();
    });
  }
}

export function takeHost(kind) {
  const alive = idle.get(kind)?.filter((host) => host.isAlive) ?? [];
  idle.set(kind, alive);
  return alive.pop() ?? new Host(kind);
}
