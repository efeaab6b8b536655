import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";

/** A process that a test started. It is killed, by its id, when the scope closes. */
export class Child {
  stdout = "";
  stderr = "";
  /** Resolves to the exit code, or the name of the signal that ended it. */
  exited;
  process;
  #events = new EventEmitter().setMaxListeners(0);
  #ended = false;

  constructor(scope, command, args, options = {}) {
    this.process = spawn(command, args, { ...options, env: { ...process.env, ...options.env } });
    for (const name of ["stdout", "stderr"]) {
      this.process[name]?.setEncoding("utf8").on("data", (text) => {
        this[name] += text;
        this.#events.emit("change");
      });
    }
    this.exited = once(this.process, "close")
      .then(([code, signal]) => code ?? signal)
      .finally(() => {
        this.#ended = true;
        this.#events.emit("change");
      });
    scope.defer(() => this.kill());
  }

  /** Waits until the output matches, and fails if the process ends first. */
  async printed(pattern) {
    for (;;) {
      const match = pattern.exec(this.stdout + this.stderr);
      if (match) return match;
      if (this.#ended) throw new Error(`ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
      await once(this.#events, "change");
    }
  }

  signal(name) {
    this.process.kill(name);
  }

  kill(name = "SIGKILL") {
    this.signal(name);
    return this.exited;
  }
}
