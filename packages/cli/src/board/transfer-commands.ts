import { join } from "node:path";
import { isRefusal } from "@postroom/shared/refusal";
import type { Command } from "commander";
import { confirm } from "../terminal/confirm.js";
import { count } from "../terminal/format.js";
import { show, warn } from "../terminal/output.js";
import { exporting, importing, takingOut } from "../transfer.js";
import { absenceOf, inSession, type Place } from "./session.js";

export function addTransferCommands(group: Command): void {
  takingOut(group.command("export [session]"), "board_<session>.jsonl")
    .description("write a session as JSON lines: its posts, roster, agents and claims")
    .action((named: string | undefined, { out }: { out: string }) =>
      inSession(group, async (given) => {
        const place = { ...given, session: named ?? given.session };
        await exportSession(group, place, out).catch(async (error) => {
          throw (isRefusal(error, "SESSION_NOT_FOUND") && (await noSuchSession(place))) || error;
        });
      }),
    );

  group
    .command("import <file>")
    .description('create the --session from an export, whole or not at all; the file "-" is standard input')
    .action((file: string) =>
      inSession(group, async ({ board, session, call }) => {
        const made = await importing(file, (chunks) => board.importSession({ session, chunks }, call));
        await show(group.opts(), made, `imported ${count(made.posts, "post")} into ${session}`);
      }),
    );

  group
    .command("delete [session]")
    .description("delete a session with all that it holds; it must be named here or with --session")
    .option("-y, --yes", "do not ask first, even at a terminal")
    .action(async (named: string | undefined, { yes }: { yes?: boolean }) => {
      const session: string =
        named ?? (group.getOptionValueSource("session") === "cli" ? group.opts().session : "");
      if (!session) throw new Error("name the session to delete");
      if (!yes && process.stdin.isTTY)
        await confirm(`This would delete the session ${session}, for good. Go on?`);
      await inSession(group, async (place) => {
        const result = await place.board.deleteSession({ session }, place.call);
        const absence = !result.deleted && (await absenceOf({ ...place, session }));
        if (absence) warn(absence);
        await show(group.opts(), result, result.deleted ? `deleted ${session}` : "nothing was deleted");
      });
    });
}

async function exportSession(group: Command, { board, session, call }: Place, out: string): Promise<void> {
  // Capitals are escaped too, so that two sessions get two files where letter case is ignored.
  const name = session.replace(/[^a-z0-9_.-]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
  const fileIn = (folder: string): string => join(folder, `board_${name}.jsonl`);
  const file = await exporting(out, fileIn, () => board.exportSession({ session }, call));
  if (file) await show(group.opts(), { session, file }, `exported ${session} to ${file}`);
}

async function noSuchSession(place: Place): Promise<Error | undefined> {
  const absence = await absenceOf(place);
  return absence === undefined ? undefined : new Error(`SESSION_NOT_FOUND: ${absence}`);
}
