import { execFileSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { BINS } from "./install.js";
import { startModel } from "./model-server.js";
import { openTerminal } from "./terminal.js";

/**
 * A user who has only `program`, one of those in programs.ts: a home folder, a git repository named shop, a scripted
 * model and a tmux server. Nothing comes from the environment of whoever runs the test.
 */
export async function makeHome(program) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "home-")));
  const [home, project, bin, temporary] = ["user", "shop", "user/bin", "tmp"].map((name) => join(root, name));
  for (const folder of [home, project, bin, temporary]) mkdirSync(folder);
  symlinkSync(BINS[program.name], join(bin, program.name));
  const model = await startModel(program.api);
  const env = {
    HOME: home,
    TMPDIR: temporary,
    PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`,
    SHELL: "/bin/bash",
    TERM: "tmux-256color",
    LANG: "C.UTF-8",
    HTTP_PROXY: model.url,
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1,localhost",
    ...program.prepare({ home, project, modelUrl: model.url }),
  };
  execFileSync("git", ["init", "--quiet"], { cwd: project, env });
  const socket = join(root, "tmux");
  let opened = false;

  /** The ids of the processes that were started from this home. Some, such as Codex's daemon, leave their terminal. */
  const processes = () =>
    readdirSync("/proc")
      .filter((pid) => /^\d+$/.test(pid) && variablesOf(pid).includes(`HOME=${home}`))
      .map(Number);

  function killAll() {
    // A process may start another just before it is killed.
    for (let round = 0; round < 3; round++) processes().forEach(kill);
  }

  return {
    home,
    project,
    env,
    model,
    killAll,
    /** Starts the program in a new terminal. */
    open(args = []) {
      opened = true;
      const command = [program.name, ...args];
      return openTerminal({ socket, command, cwd: project, env });
    },
    close() {
      killAll();
      if (opened) execFileSync("tmux", ["-S", socket, "kill-server"]);
      model.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function variablesOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  } catch {
    return []; // It has ended, or is another user's.
  }
}

function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}
