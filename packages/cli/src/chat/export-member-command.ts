import { join } from "node:path";
import type { MemberPiece } from "@postroom/client";
import type { Command } from "commander";
import { nonEmpty } from "../parse.js";
import { withChat } from "../remote.js";
import { count } from "../terminal/format.js";
import { jsonText, show } from "../terminal/output.js";
import { exporting, takingOut } from "../transfer.js";
import { textOf } from "./show-event.js";

export function addExportMemberCommand(group: Command): void {
  takingOut(group.command("export-member"), "member_<member>.jsonl")
    .description("write all that a member sent, deleted bodies included, and its cursors and devices")
    .argument("<member>", "the name of the member and sender", nonEmpty)
    .addHelpText("after", 'Each line is a JSON value whose "type" is message, cursor or device.')
    .action((member: string, { out }: { out: string }) =>
      withChat(group, async (chat, call) => {
        let messages = 0;
        const fileIn = (folder: string): string => join(folder, `member_${encodeURIComponent(member)}.jsonl`);
        const file = await exporting(out, fileIn, async function* (progress) {
          for await (const piece of chat.exportMember({ member }, call)) {
            messages += piece.messages.length;
            progress.update(`exporting ${count(messages, "message")}`);
            const lines = recordsOf(piece).map((record) => `${jsonText(record)}\n`);
            yield Buffer.from(lines.join(""));
          }
        });
        const outcome = `exported ${count(messages, "message")} to ${file}`;
        if (file) await show(group.opts(), { member, messages, file }, outcome);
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
