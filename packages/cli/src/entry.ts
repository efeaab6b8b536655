import { createRequire } from "node:module";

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
  return (await import("./main.js")).main(packageRoot);
}
