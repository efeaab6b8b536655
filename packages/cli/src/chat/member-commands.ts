import type { Conversation, Cursor } from "@postroom/client";
import type { Command } from "commander";
import { nonEmpty, positiveNumber, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { moment, opaque } from "../terminal/format.js";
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
const CELL_CHARS_MAX = 40;
const PAGE_SIZE_MAX = 1000;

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

  group
    .command("conversations <member>")
    .description("list a member's rooms, newest activity first, with badges and last messages")
    .option("--limit <count>", "at most this many", positiveNumber)
    .action((member: string, { limit }: { limit?: number }) =>
      withChat(group, (chat, call) => {
        const pageSize = limit && Math.min(limit, PAGE_SIZE_MAX);
        return showTable(group.opts(), first(limit, chat.listConversations({ member, pageSize }, call)), {
          ROOM: ({ room }) => room.name,
          METADATA: ({ room }) => opaque(room.metadata, CELL_CHARS_MAX),
          BADGE: ({ cursor }) => cursor.badge,
          ACTIVE: ({ room }) => moment(Math.max(room.lastMessageMs, room.createdMs)),
          LAST: describeLast,
        });
      }),
    );
}

async function* first<Item>(limit: number | undefined, items: AsyncIterable<Item>): AsyncGenerator<Item> {
  let count = 0;
  for await (const item of items) {
    yield item;
    if (++count === limit) return;
  }
}

function describeLast({ lastMessage: last }: Conversation): string {
  return last
    ? `${last.sender}${last.editedSeq ? " (since edited)" : ""}: ${opaque(last.body, CELL_CHARS_MAX)}`
    : "";
}

function describe({ member, room, deliveredSeq, readSeq, unread }: Cursor): string {
  return `${member} in ${room}: delivered ${deliveredSeq}, read ${readSeq}, unread ${unread}`;
}
