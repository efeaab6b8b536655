// chat-store's built code, loaded so that it reaches files, timers, the time and chance only through a simulated process.

import { createRequire } from "node:module";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import { repoRoot } from "../../../support/scope.js";

const ENTRY = `
  export { definition } from "@postroom/chat-store/definition";
  export { Gatekeeper } from "@postroom/server/access/gatekeeper";
  export { Health } from "@postroom/server/health";
  export { Dispatcher } from "@postroom/server/rpc/dispatcher";`;
/** Other packages are loaded as they are. `require` would not give p-limit as an import does. */
const BUNDLED = /^(\.|@postroom\/(chat-store|server|shared|store)\/|p-limit|yocto-queue)/;
/** The one module with a memory, which would carry over from one process to the next. */
const IDS = join(repoRoot, "services/chat-store/dist/storage/embedded/ids.js");
const GLOBALS = [
  ...["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval"],
  ...["Date.now", "performance.now", "Math.random", "process.kill", "process.exit"],
];

const [{ text }] = (
  await build({
    stdin: { contents: ENTRY, resolveDir: repoRoot },
    bundle: true,
    write: false,
    platform: "node",
    format: "cjs",
    define: Object.fromEntries(GLOBALS.map((name) => [name, `simulated.${name.replace(".", "_")}`])),
    plugins: [{ name: "own code only", setup: (bundler) => bundler.onResolve({ filter: /./ }, resolve) }],
  })
).outputFiles;

function resolve({ path, resolveDir }) {
  if (join(resolveDir, path) === IDS) return { path: "ids", external: true };
  return BUNDLED.test(path) ? undefined : { external: true };
}

let outside;
let program;

/** Gives the program, which from now on runs in the process that has these `globals` and modules. */
export function programIn(processOutside) {
  outside = processOutside;
  program ??= load();
  return program;
}

function load() {
  const require = createRequire(import.meta.url);
  const module = {};
  const requireOwn = (name) => (name in outside ? forwarding(name) : require(name));
  const run = compileFunction(text, ["module", "require", "simulated"], { filename: "chat-store.cjs" });
  run(module, requireOwn, forwarding("globals"));
  return module.exports;
}

function forwarding(name) {
  const forwarded = ([key, value]) => [
    key,
    typeof value === "function" ? (...args) => outside[name][key](...args) : value,
  ];
  return Object.fromEntries(Object.entries(outside[name]).map(forwarded));
}
