import { join } from "node:path";
import { configure } from "@postroom/server/configure";
import { serve } from "@postroom/server/serve";
import { messageOf } from "@postroom/shared/text";
import { Command } from "commander";

/** Runs the `postroom` command. `packageRoot` is the folder that holds the shipped conf/. */
export async function main(packageRoot: string): Promise<void> {
  const program = new Command("postroom");
  program
    .command("serve <service>")
    .requiredOption("--conf <file>")
    .action(async (name: string, { conf }: { conf: string }) => {
      const { definition } = await import(`@postroom/${name}/definition`);
      await serve([configure(definition, conf, join(packageRoot, "conf", "defaults"))]);
      process.exit(0);
    });
  await program.parseAsync().catch((error: unknown) => {
    console.error(messageOf(error));
    process.exit(1);
  });
}
