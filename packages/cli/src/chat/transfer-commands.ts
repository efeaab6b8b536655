import { storedCount } from "@postroom/shared/room-size";
import type { Command } from "commander";
import { withChat } from "../remote.js";
import { count } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { exporting, importing, takingOut } from "../transfer.js";
import { exportFile } from "./export-file.js";
import { addExportMemberCommand } from "./export-member-command.js";

export function addTransferCommands(group: Command): void {
  takingOut(group.command("export <room>"), "chat_<room>-plane.txt")
    .description("write one moment of a room as plane text, deleted bodies included")
    .addHelpText("after", "In a file's name, the room is percent-encoded, or else cut short and hashed.")
    .action((room: string, { out }: { out: string }) => exportRoom(group, room, out));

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

function exportRoom(group: Command, room: string, out: string): Promise<void> {
  return withChat(group, async (chat, call) => {
    const { firstSeq } = await chat.getRoom({ room }, call);
    let messages = 0;
    const fileIn = (folder: string): string => exportFile(folder, room);
    const file = await exporting(out, fileIn, async function* (progress) {
      for await (const { chunk, exportedSeq, headSeq } of chat.exportRoom({ room }, call)) {
        messages = storedCount({ firstSeq, headSeq });
        progress.update(`exporting ${exportedSeq - firstSeq + 1} of ${count(messages, "message")}`);
        yield chunk;
      }
    });
    const outcome = `exported ${count(messages, "message")} to ${file}`;
    if (file) await show(group.opts(), { room, messages, file }, outcome);
  });
}
