import { join } from "node:path";
import type { MemberPiece } from "@postroom/client";
import type { Command } from "commander";
import { nonEmpty } from "../parse.js";
import { withChat } from "../remote.js";
import { count } from "../terminal/format.js";
import { jsonText, show } from "../terminal/output.js";
import { Progress } from "../terminal/progress.js";
import { FILE_HELP, isStandardOutput, printAll, save } from "../transfer.js";
import { textOf } from "./show-message.js";

export function addExportMemberCommand(group: Command): void {
  group
    .command("export-member")
    .description(
      "write all that a member sent, deleted bodies included, and its cursors and devices, as JSON lines",
    )
    .addHelpText("after", `${FILE_HELP} Each line has the "type" message, cursor or device.`)
    .argument("<member>", "the name of the member and sender", nonEmpty)
    .option("--out <path>", 'a file, a folder for member_<member>.jsonl, or "-" for standard output', "-")
    .action((member: string, { out }: { out: string }) =>
      withChat(group, async (chat, call) => {
        const progress = new Progress();
        const toFile = !isStandardOutput(out);
        let messages = 0;
        async function* chunks(): AsyncGenerator<Buffer> {
          for await (const piece of chat.exportMember({ member }, call)) {
            messages += piece.messages.length;
            if (toFile || !process.stdout.isTTY) progress.update(`exporting ${count(messages, "message")}`);
            yield Buffer.from(
              recordsOf(piece)
                .map((record) => `${jsonText(record)}\n`)
                .join(""),
            );
          }
        }
        if (!toFile) return printAll(chunks()).finally(() => progress.clear());
        const fileIn = (folder: string): string => join(folder, `member_${encodeURIComponent(member)}.jsonl`);
        const file = await save(out, fileIn, chunks()).finally(() => progress.clear());
        await show(
          group.opts(),
          { member, messages, file },
          `exported ${count(messages, "message")} to ${file}`,
        );
      }),
    );
}

function recordsOf({ room, messages, cursor, devices }: MemberPiece): object[] {
  return [
    ...devices.map((device) => ({ type: "device", ...device })),
    ...(cursor ? [{ type: "cursor", ...cursor }] : []),
    // An export leaves empty the fields that only a fetch fills.
    ...messages.map(({ editedSeq, replyCount, lastReplySeq, reactions, ...message }) => ({
      type: "message",
      room,
      ...message,
      text: textOf(message.body),
    })),
  ];
}
