import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const WAIT_MS = 60_000;
const KEY_REPEAT_MS = 1000;

/** Runs `command` in a new window of the tmux server at `socket`, with `env` as its whole environment. */
export function openTerminal({ socket, command, cwd, env }) {
  const name = randomUUID();
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], {
      encoding: "utf8",
      env: { PATH: process.env.PATH },
    });
  const variables = Object.entries(env).map(([key, value]) => `${key}=${value}`);
  // The window outlives its program, so that a failure can show the last screen.
  const pid = Number(
    tmux(
      ...["set-option", "-g", "remain-on-exit", "on", ";"],
      ...["new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", name, "-x", "160", "-y", "50", "-c", cwd],
      ...["env", "-i", ...variables, ...command],
    ),
  );
  const screen = () => tmux("capture-pane", "-p", "-J", "-t", name);
  const press = (...keys) => tmux("send-keys", "-t", name, ...keys);

  async function until(what, isSo, pauseMs = 100) {
    const deadline = Date.now() + WAIT_MS;
    while (!isSo()) {
      if (Date.now() > deadline)
        throw new Error(`Gave up waiting for ${what}. The terminal shows:\n${screen()}`);
      await sleep(pauseMs);
    }
  }

  return {
    pid,
    screen,
    press,
    shows: (pattern) => until(pattern, () => pattern.test(screen())),
    hides: (pattern) => until(`the end of ${pattern}`, () => !pattern.test(screen())),
    /** Answers a dialog. One that has only just opened ignores keys, so this presses until it closes. */
    async confirm(pattern, key = "Enter") {
      const isClosed = () => {
        if (!pattern.test(screen())) return true;
        press(key);
        return false;
      };
      await until(`an answer to ${pattern}`, isClosed, KEY_REPEAT_MS);
    },
    /** SIGKILL for the program, with its launcher and whatever else is in its process group. */
    kill: () => process.kill(-pid, "SIGKILL"),
    ended: () => until("the end", () => tmux("display", "-p", "-t", name, "#{pane_dead}").trim() === "1"),
    /** Pastes a line and sends it. Typed that fast, its Enter would be taken for a part of the text. */
    async enter(line) {
      const count = () => screen().split(line).length;
      const before = count();
      tmux("set-buffer", "-b", name, "--", line, ";", "paste-buffer", "-p", "-b", name, "-t", name);
      await until(`"${line}"`, () => count() > before);
      press("Enter");
    },
  };
}
