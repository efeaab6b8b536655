import type { Cursor } from "@postroom/client";
import type { Command } from "commander";
import { nonEmpty, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";

interface AckFlags {
  readonly member: string;
  readonly device?: string;
  readonly read?: boolean;
}

const MARKS = {
  DELIVERED: (cursor: Cursor): number => cursor.deliveredSeq,
  READ: (cursor: Cursor): number => cursor.readSeq,
  UNREAD: (cursor: Cursor): number => cursor.unread,
};

export function addMemberCommands(group: Command): void {
  group
    .command("join <room>")
    .description("add a room to a member's inbox")
    .requiredOption("--member <name>", "who joins")
    .option("--from-now", "count the history so far as read")
    .action((room: string, { member, fromNow }: { member: string; fromNow?: boolean }) =>
      withChat(group, async (chat, call) => {
        const cursor = await chat.joinRoom({ room, member, fromNow }, call);
        await show(group.opts(), cursor, describe(cursor));
      }),
    );

  group
    .command("leave <room>")
    .description("take a room out of a member's inbox; the cursor is kept")
    .requiredOption("--member <name>", "who leaves")
    .action((room: string, { member }: { member: string }) =>
      withChat(group, async (chat, call) =>
        show(group.opts(), await chat.leaveRoom({ room, member }, call), `${member} left ${room}`),
      ),
    );

  group
    .command("ack <room>")
    .description("move a member's cursor forward")
    .argument("<seq>", "the newest message that was delivered", wholeNumber)
    .requiredOption("--member <name>", "whose cursor")
    .option("--device <name>", "move this device's own delivered mark", nonEmpty)
    .option("--read", "mark it read as well")
    .action((room: string, seq: number, { member, device, read }: AckFlags) =>
      withChat(group, async (chat, call) => {
        const receipt = await chat.ack(
          { room, member, device, deliveredSeq: seq, readSeq: read ? seq : 0 },
          call,
        );
        await show(group.opts(), receipt, describe(receipt.cursor));
      }),
    );

  group
    .command("forget-device <device>")
    .description("drop a device's delivered marks, and free its place")
    .requiredOption("--member <name>", "whose device")
    .action((device: string, { member }: { member: string }) =>
      withChat(group, async (chat, call) => {
        await chat.forgetDevice({ member, device }, call);
        await show(group.opts(), { member, device }, `${member} has no device ${device} now`);
      }),
    );

  group
    .command("members <room>")
    .description("list the members who have joined a room")
    .action((room: string) =>
      withChat(group, (chat, call) =>
        showTable(group.opts(), chat.listMembers({ room }, call), {
          MEMBER: (cursor) => cursor.member,
          ...MARKS,
        }),
      ),
    );

  group
    .command("inbox <member>")
    .description("list the rooms that a member has joined")
    .action((member: string) =>
      withChat(group, (chat, call) =>
        showTable(group.opts(), chat.listInbox({ member }, call), {
          ROOM: (cursor) => cursor.room,
          ...MARKS,
        }),
      ),
    );
}

function describe({ member, room, deliveredSeq, readSeq, unread }: Cursor): string {
  return `${member} in ${room}: delivered ${deliveredSeq}, read ${readSeq}, unread ${unread}`;
}
