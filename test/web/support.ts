import { BoardClient, ChatClient } from "postroom";
import { spawnPostroom } from "../cli/support.js";
import { freePort } from "../support/scope.js";

/** A real `postroom web` process. `rows` are conf rows, and `args` more of its flags. */
export async function startWeb(scope, { board = "none", chat = "none", rows = {}, args = [], env, port }) {
  port ??= await freePort();
  const words = ["web", "--listen", `127.0.0.1:${port}`, "--board", board, "--chat", chat, ...args];
  const child = spawnPostroom(scope, words, { env: { ...rowVariables(rows), ...env }, cwd: scope.tempDir() });
  const [, url] = await child.printed(/"url":"(.*?)"/);
  return { child, url, port };
}

function rowVariables(rows) {
  return Object.fromEntries(
    Object.entries(rows).map(([row, value]) => [`POSTROOM_WEB_${row.toUpperCase()}`, String(value)]),
  );
}

/** `postroom serve` with both services on free ports, in a folder of its own. */
export function serveOptions(scope, env = {}) {
  const free = { POSTROOM_CHAT_STORE_LISTEN: "127.0.0.1:0", POSTROOM_BOARD_LISTEN: "127.0.0.1:0" };
  return { cwd: scope.tempDir(), env: { ...free, POSTROOM_WEB_LISTEN: "127.0.0.1:0", ...env } };
}

export function boardClient(scope, address, options) {
  return closing(scope, new BoardClient({ address, ...options }));
}

export function chatClient(scope, address) {
  return closing(scope, new ChatClient({ address }));
}

function closing(scope, client) {
  scope.defer(() => client.close());
  return client;
}
