import { createRequire } from "node:module";

/** An MCP server runs beside each agent and does little, so its heap is kept small rather than fast. */
const SMALL_HEAP_FLAGS = "--semi-space-growth-factor=1 --optimize-for-size --no-opt";

/**
 * Runs the `postroom` command. A hook runs after each of an agent's tool calls, so it is told apart here,
 * before commander and the other commands are loaded, and runs from the file that bundle.js makes.
 */
export async function run(packageRoot: string): Promise<never> {
  const args = process.argv.slice(2);
  if (args[0] === "board" && args.includes("hook")) {
    const hook: typeof import("./agent/hook/run.js") = createRequire(import.meta.url)("./hook.cjs");
    const flags = hook.hookFlagsOf(args);
    if (flags) return hook.runHook(flags);
  }
  if (args[0] === "mcp") (await import("node:v8")).setFlagsFromString(SMALL_HEAP_FLAGS);
  const { main } = await import("./main.js");
  process.exit(await main(packageRoot, args));
}
