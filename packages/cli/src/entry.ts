/**
 * Runs the `postroom` command. A hook runs after each of an agent's tool calls, so it is told apart here,
 * before commander and the other commands are loaded.
 */
export async function run(packageRoot: string): Promise<never> {
  const args = process.argv.slice(2);
  if (args[0] === "board" && args.includes("hook")) {
    const { hookFlagsOf } = await import("./agent/hook/flags.js");
    const flags = hookFlagsOf(args);
    if (flags) return (await import("./agent/hook/run.js")).runHook(flags);
  }
  return (await import("./main.js")).main(packageRoot);
}
