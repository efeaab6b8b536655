import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";

/** A program that a test started, and what it has printed. */
export class Running {
  stdout = "";
  stderr = "";
  /** Resolves to the exit code, or the name of the signal that ended it. */
  exited;
  /** What `exited` gave, once it has. */
  outcome;
  #events = new EventEmitter().setMaxListeners(0);
  #ended = false;

  heard(name, text) {
    this[name] += text;
    this.#events.emit("change");
  }

  endsWith(ending) {
    this.exited = ending
      .then((outcome) => {
        this.outcome = outcome;
        return outcome;
      })
      .finally(() => {
        this.#ended = true;
        this.#events.emit("change");
      });
  }

  /** Waits until the output matches, and fails if the program ends first. */
  async printed(pattern) {
    for (;;) {
      const match = pattern.exec(this.stdout + this.stderr);
      if (match) return match;
      if (this.#ended) throw new Error(`ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
      await once(this.#events, "change");
    }
  }

  kill(name = "SIGKILL") {
    this.signal(name);
    return this.exited;
  }
}

/** A process that a test started. It is killed, by its id, when the scope closes. */
export class Child extends Running {
  process;

  constructor(scope, command, args, options = {}) {
    super();
    this.process = spawn(command, args, { ...options, env: { ...process.env, ...options.env } });
    for (const name of ["stdout", "stderr"])
      this.process[name]?.setEncoding("utf8").on("data", (text) => this.heard(name, text));
    this.endsWith(once(this.process, "close").then(([code, signal]) => code ?? signal));
    scope.defer(() => this.kill());
  }

  get pid() {
    return this.process.pid;
  }

  signal(name) {
    this.process.kill(name);
  }
}
