// chat-store's built code as one function, whose parameters are all that it can reach of the outside. Each call of it
// is a new process, with nothing left in any module from the last.

import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
import { buildSync } from "esbuild";
import { repoRoot } from "../../../support/scope.js";

const ENTRY = `
  export { definition } from "@postroom/chat-store/definition";
  export { Gatekeeper } from "@postroom/server/access/gatekeeper";
  export { Health } from "@postroom/server/health";
  export { Dispatcher } from "@postroom/server/rpc/dispatcher";`;
/** These touch no file and no timer here, and are slow to load. */
const SHARED = ["@bufbuild/*", "@grpc/*", "@opentelemetry/*", "@postroom/contracts/*", "@postroom/broker/*"];
const SHARED_TOO = ["grpc-health-check", "lru-cache", "nats", "pg", "pino", "prom-client", "zod"];
const REPLACED = {
  "Date.now": "dateNow",
  "Math.random": "mathRandom",
  "process.kill": "processKill",
  "process.exit": "processExit",
};
const GLOBALS = ["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval", "performance"];
const PARAMETERS = [...GLOBALS, ...Object.values(REPLACED)];

const [{ text }] = buildSync({
  stdin: { contents: ENTRY, resolveDir: repoRoot },
  bundle: true,
  write: false,
  platform: "node",
  format: "cjs",
  external: ["lmdb", ...SHARED, ...SHARED_TOO],
  define: REPLACED,
}).outputFiles;
const program = compileFunction(text, ["module", "require", ...PARAMETERS], { filename: "chat-store.cjs" });
const require = createRequire(import.meta.url);
const loaded = {};

export function loadProgram(modules, globals) {
  const module = {};
  const requireOwn = (name) => {
    loaded[name] ??= require(name);
    return modules[name] ?? loaded[name];
  };
  program(module, requireOwn, ...PARAMETERS.map((name) => globals[name]));
  return module.exports;
}
