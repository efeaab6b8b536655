import { setMaxListeners } from "node:events";
import type { Command } from "commander";
import { cannot } from "../../file-errors.js";
import { nonEmpty, once } from "../../parse.js";
import { withChat } from "../../remote.js";
import { count, size } from "../../terminal/format.js";
import { show } from "../../terminal/output.js";
import { withProgress } from "../../terminal/progress.js";
import type { RestoreCounts, RestoreOptions } from "./restore.js";
import { addChoiceFlags, type Choice, choiceOf } from "./selection.js";
import type { Run } from "./transfers.js";

interface Flags {
  readonly prefix?: string;
}

// The work is loaded on demand, so that --help and the other commands start without it.
export function addBackupCommands(group: Command): void {
  group
    .command("backup")
    .description("copy all rooms and groups to a folder, while the store serves")
    .argument("<dir>", "a new or empty folder", nonEmpty)
    .option("--prefix <text>", "only the rooms and groups under this prefix", once)
    .action((dir: string, flags: Flags) =>
      withRun(group, dir, flags, backUp).catch((error: unknown) => {
        throw cannot(`write to ${dir}`, error);
      }),
    );

  const restoreCommand = group
    .command("restore")
    .description("create the rooms and groups of a backup that the store lacks; run it again to resume")
    .argument("<dir>", "the folder of a backup", nonEmpty)
    .option("--prefix <text>", "only the rooms and groups under this prefix", once)
    .option("--check", "only check the backup's files, with no server");
  addChoiceFlags(restoreCommand).action(
    (dir: string, flags: Flags & Partial<Choice> & { check?: boolean }) => {
      const options = { ...choiceOf(flags), check: flags.check ?? false };
      return withRun(group, dir, flags, (run) => restore(run, options)).catch((error: unknown) => {
        throw cannot(`read ${dir}`, error);
      });
    },
  );
}

interface Outcome {
  readonly counts: object;
  readonly lines: string[];
  /** Set if the command has done only a part of its work. */
  readonly failure?: string | undefined;
}

function withRun(
  group: Command,
  dir: string,
  { prefix = "" }: Flags,
  work: (run: Run) => Promise<Outcome>,
): Promise<void> {
  return withChat(group, async (chat, call) => {
    // Each transfer that is under way listens to it.
    setMaxListeners(0, call.signal);

    const run = { chat, call, dir, prefix, patienceMs: group.opts().timeout * 1000 };
    const { counts, lines, failure } = await withProgress((progress) => work({ ...run, progress }));
    await show(group.opts(), { dir, ...counts }, lines);
    if (failure) throw new Error(failure);
  });
}

async function backUp(run: Run): Promise<Outcome> {
  const { Backup } = await import("./backup.js");
  const counts = await Backup.make(run);
  const { rooms, groups, bytes, damagedRooms } = counts;
  return {
    counts,
    lines: [`backed up ${both(rooms, groups)} to ${run.dir} (${size(bytes)})`],
    failure: damagedRooms > 0 ? `the backup lacks ${count(damagedRooms, "damaged room")}` : undefined,
  };
}

async function restore(run: Run, options: RestoreOptions): Promise<Outcome> {
  const { Restore } = await import("./restore.js");
  const counts = await new Restore(run, options).run();
  const { rooms, groups, failed } = counts;
  if (options.check) {
    const failure = failed > 0 ? `the check found ${count(failed, "bad file")}` : undefined;
    return { counts: { rooms, groups, failed }, lines: [`found ${both(rooms, groups)} intact`], failure };
  }
  const advice = "mend the cause and restore again, or give --skip or --skip-group";
  const failure = failed > 0 ? `${count(failed, "file")} could not be restored; ${advice}` : undefined;
  return { counts, lines: describeRestore(counts), failure };
}

function describeRestore(counts: RestoreCounts): string[] {
  const { rooms, groups, existingRooms, existingGroups, changedRooms, destroyedRooms, overBudgetRooms } =
    counts;
  const lines = [`restored ${both(rooms, groups)}`];
  if (existingRooms + existingGroups > 0)
    lines.push(`there already, and left alone: ${both(existingRooms, existingGroups)}`);
  if (changedRooms > 0) lines.push(`of those, changed since the backup: ${count(changedRooms, "room")}`);
  if (destroyedRooms > 0)
    lines.push(`destroyed since the backup, and left out: ${count(destroyedRooms, "room")}`);
  if (overBudgetRooms > 0)
    lines.push(`over budget, and so taking no appends: ${count(overBudgetRooms, "room")}`);
  return lines;
}

function both(rooms: number, groups: number): string {
  return `${count(rooms, "room")} and ${count(groups, "group")}`;
}
