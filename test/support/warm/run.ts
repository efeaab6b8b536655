import { Running } from "../child.js";
import { takeHost } from "./pool.js";

/** A command that has not stopped this long after its scope closed is killed, as a Child is at once. */
const STOP_MS_MAX = 1000;

/** A `postroom` command in a process that others ran in before. Tests use it as they do a Child. */
export class WarmRun extends Running {
  #host;

  constructor(scope, args, { env, cwd = process.cwd(), input }) {
    super();
    this.#host = takeHost(args[0] === "serve" ? `serve ${args[1]}` : args[0] === "web" ? "web" : "client");
    this.pid = this.#host.pid;
    this.endsWith(this.#run({ args, env: { ...process.env, ...env }, cwd, input }));
    scope.defer(() => this.#stop());
  }

  get process() {
    throw new Error(
      "Other commands share this process. To reach it, start the command with { fresh: true }.",
    );
  }

  signal(name) {
    this.#host?.signal(name);
  }

  async #run(command) {
    const host = this.#host;
    const outcome = await host.run(command, (name, text) => this.heard(name, text));
    this.#host = undefined;
    await host.release();
    return outcome;
  }

  async #stop() {
    const limit = setTimeout(() => this.signal("SIGKILL"), STOP_MS_MAX);
    this.signal("SIGCONT");
    await this.kill("SIGTERM");
    clearTimeout(limit);
  }
}
