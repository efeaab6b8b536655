import { storedCount } from "@postroom/shared/room-size";
import type { Command } from "commander";
import { withChat } from "../remote.js";
import { count } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { Progress } from "../terminal/progress.js";
import { FILE_HELP, importing, isStandardOutput, printAll, save } from "../transfer.js";
import { exportFile } from "./export-file.js";
import { addExportMemberCommand } from "./export-member-command.js";

export function addTransferCommands(group: Command): void {
  group
    .command("export <room>")
    .description("write one moment of a room as plane text, deleted bodies included")
    .addHelpText(
      "after",
      `${FILE_HELP} In its name, the room is percent-encoded,\nor else cut short and hashed. The command prints the name that it used.`,
    )
    .option("--out <path>", 'a file, a folder for chat_<room>-plane.txt, or "-" for standard output', "-")
    .action((room: string, { out }: { out: string }) =>
      exportRoom(group, room, isStandardOutput(out) ? undefined : out),
    );

  addExportMemberCommand(group);

  group
    .command("import <room> <file>")
    .description('create a room from plane text, whole or not at all; the file "-" is standard input')
    .option("--restore", "the file is from a backup: no limit refuses it, and groups are told where it ends")
    .action((room: string, file: string, { restore = false }: { restore?: boolean }) =>
      withChat(group, async (chat, call) => {
        const made = await importing(file, (chunks) => chat.importRoom({ room, chunks, restore }, call));
        await show(group.opts(), made, `imported ${count(storedCount(made), "message")} into ${room}`);
      }),
    );
}

function exportRoom(group: Command, room: string, out: string | undefined): Promise<void> {
  return withChat(group, async (chat, call) => {
    const progress = new Progress();
    const { firstSeq } = await chat.getRoom({ room }, call);
    let messages = 0;
    async function* chunks(): AsyncGenerator<Buffer> {
      for await (const { chunk, exportedSeq, headSeq } of chat.exportRoom({ room }, call)) {
        messages = storedCount({ firstSeq, headSeq });
        if (out || !process.stdout.isTTY)
          progress.update(`exporting ${exportedSeq - firstSeq + 1} of ${count(messages, "message")}`);
        yield chunk;
      }
    }
    if (!out) return printAll(chunks()).finally(() => progress.clear());
    const file = await save(out, (folder) => exportFile(folder, room), chunks()).finally(() =>
      progress.clear(),
    );
    await show(group.opts(), { room, messages, file }, `exported ${count(messages, "message")} to ${file}`);
  });
}
