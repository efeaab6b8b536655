import { join } from "node:path";
import type { Migration } from "@postroom/chat-store/migrate/migrate";
import type { Command } from "commander";
import { interruption } from "../exit.js";
import { count, size } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { withProgress } from "../terminal/progress.js";

const HELP = `
It opens both stores itself, and calls no server. Stop every replica of the source first, and start
none on the target until it has finished. The source keeps its data. If it is stopped, run it again.

POSTROOM_CHAT_STORE_* variables hold for both files. They may supply secrets, or a URL that a file
leaves out, but not another store. The --from file may have rows of earlier releases. A folder of an
earlier format is read from a copy under TMPDIR, which needs as much space as the folder.`;

/** `shippedDir` is the package's own conf folder. */
export function addMigrateCommand(group: Command, shippedDir: string): void {
  group
    .command("migrate")
    .description("copy a stopped store, whole, to an empty folder or PostgreSQL schema")
    .requiredOption("--from <conf>", "the conf file that the old store ran with")
    .requiredOption("--to <conf>", "the conf file of the new store")
    .addHelpText("after", HELP)
    .action(async (files: { from: string; to: string }) => {
      // Server code is loaded on demand, so that the other commands start without it.
      const { migrate } = await import("@postroom/chat-store/migrate/migrate");
      const migration = await withProgress((progress) =>
        migrate(
          { ...files, defaultsDir: join(shippedDir, "defaults") },
          {
            signal: interruption(),
            progress: ({ rooms, records }, writtenBytes) =>
              progress.update(
                `${count(rooms, "room")} and ${count(records, "record")} checked, ${size(writtenBytes)} written`,
              ),
            problem: (text) => progress.warn(text),
          },
        ),
      );
      await show(group.opts(), migration, describe(migration));
      if (migration.problems > 0)
        throw new Error(
          `the copy is not whole: ${count(migration.problems, "problem")} with damage in the source`,
        );
    });
}

function describe({ from, to, wasDone, rooms, markers, messages, bodyBytes, records }: Migration): string[] {
  return [
    `${wasDone ? "an earlier run has copied" : "copied"} ${from} to ${to}`,
    `checked ${count(rooms, "room")} with ${count(messages, "message")} (${size(bodyBytes)}), ` +
      `${count(markers, "marker")} of destroyed rooms and ${count(records, "record")}`,
  ];
}
