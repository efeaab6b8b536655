import { startPostroom } from "../support/postroom.js";

/** The tests themselves may be run by an agent program. */
export const OUTSIDE_AGENTS = { CLAUDECODE: undefined, CODEX_THREAD_ID: undefined };

export function spawnPostroom(scope, args, { env, ...options } = {}) {
  const plain = { NO_COLOR: undefined, FORCE_COLOR: undefined, ...OUTSIDE_AGENTS };
  return startPostroom(scope, args, { ...options, env: { ...plain, ...env } });
}

/** Runs a command to its end, with `input` on its standard input. */
export async function postroom(scope, args, { input = "", ...options } = {}) {
  const child = spawnPostroom(scope, args, { input, ...options });
  return { code: await child.exited, stdout: child.stdout, stderr: child.stderr };
}

/** Gives a function that runs `postroom <group> <words>` against `server`. Words are split at spaces. */
export function commandsOf(scope, group, server) {
  return (words, options) =>
    postroom(scope, [group, ...words.split(" "), "--address", server.address], options);
}

export function jsonLines({ stdout }) {
  return stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Escape, bell, a C1 control and a right-to-left override: each does something to a terminal. */
export const CONTROLS = "\x1b[2J\x07\x9b\u202e";
export const ESCAPED_CONTROLS = String.raw`\u001b[2J\u0007\u009b\u202e`;

/** A board's drawing without its date lines, and with every time as 00:00:00. */
export function drawing(stdout) {
  return stdout.replace(/^── .*\n/gm, "").replace(/^\d\d:\d\d:\d\d/gm, "00:00:00");
}
