import type { Conversation, Cursor } from "@postroom/client";
import type { Command } from "commander";
import { nonEmpty, positiveNumber, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { count, moment, opaque } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { type AsFlags, asOption, named } from "./as-member.js";

interface JoinFlags {
  readonly member: string;
  readonly fromNow?: boolean;
  readonly showHistory?: boolean;
}

interface MemberFlags extends AsFlags {
  readonly member?: string;
}

interface AckFlags extends MemberFlags {
  readonly device?: string;
  readonly read?: boolean;
}

interface UpdateFlags extends MemberFlags {
  readonly muted?: boolean;
  readonly metadata?: string;
}

interface ConversationFlags {
  readonly prefix?: string;
  readonly unreadOnly?: boolean;
  readonly limit?: number;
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
    .description("let a member into a room, and add the room to its inbox")
    .requiredOption("--member <name>", "who joins")
    .option("--from-now", "hide the history so far from the member")
    .option("--show-history", "hide nothing; with --from-now, the history only counts as read")
    .action((room: string, { member, fromNow, showHistory }: JoinFlags) =>
      withChat(group, async (chat, call) => {
        const cursor = await chat.joinRoom({ room, member, fromNow, showHistory }, call);
        await show(group.opts(), cursor, describe(cursor));
      }),
    );

  group
    .command("leave <room>")
    .description("put a member out of a room, until it is joined again; the cursor is kept")
    .option("--member <name>", "who leaves")
    .addOption(asOption())
    .action((room: string, flags: MemberFlags) =>
      withChat(group, async (chat, call) => {
        const member = named("--member", flags.member, flags);
        const cursor = await chat.leaveRoom({ room, member, asMember: flags.as }, call);
        await show(group.opts(), cursor, `${member} left ${room}`);
      }),
    );

  group
    .command("update-member <room>")
    .description("change a member's own settings in a room, and show them")
    .option("--member <name>", "whose settings")
    .addOption(asOption())
    .option("--muted", "count only the room's mentions in the member's badge")
    .option("--no-muted", "count all its messages again")
    .option("--metadata <text>", "shown to the other members, such as a nickname; it may be empty")
    .action((room: string, { muted, metadata, ...flags }: UpdateFlags) =>
      withChat(group, async (chat, call) => {
        const member = named("--member", flags.member, flags);
        const cursor = await chat.updateMember({ room, member, muted, metadata, asMember: flags.as }, call);
        await show(group.opts(), cursor, [
          `${member} has ${cursor.muted ? "" : "not "}muted ${room}`,
          cursor.metadata.length > 0 ? `metadata: ${opaque(cursor.metadata)}` : "no metadata",
        ]);
      }),
    );

  group
    .command("ack <room>")
    .description("move a member's cursor forward")
    .argument("<seq>", "the newest message that was delivered", wholeNumber)
    .option("--member <name>", "whose cursor")
    .addOption(asOption())
    .option("--device <name>", "move this device's own delivered mark", nonEmpty)
    .option("--read", "mark it read as well")
    .action((room: string, seq: number, { device, read, ...flags }: AckFlags) =>
      withChat(group, async (chat, call) => {
        const member = named("--member", flags.member, flags);
        const receipt = await chat.ack(
          { room, member, asMember: flags.as, device, deliveredSeq: seq, readSeq: read ? seq : 0 },
          call,
        );
        await show(group.opts(), receipt, describe(receipt.cursor));
      }),
    );

  group
    .command("devices <member>")
    .description("list a member's devices")
    .action((member: string) =>
      withChat(group, (chat, call) =>
        showTable(group.opts(), chat.listDevices({ member }, call), {
          DEVICE: ({ name }) => name,
          USED: ({ lastUsedMs }) => (lastUsedMs ? moment(lastUsedMs) : "unknown"),
        }),
      ),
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
    .addOption(asOption())
    .action((room: string, flags: AsFlags) =>
      withChat(group, (chat, call) =>
        showTable(group.opts(), chat.listMembers({ room, asMember: flags.as }, call), {
          MEMBER: (cursor) => cursor.member,
          ...MARKS,
          METADATA: (cursor) => opaque(cursor.metadata, CELL_CHARS_MAX),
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
    .option("--prefix <prefix>", "only rooms whose names start with this")
    .option("--unread-only", "only rooms with a badge, muted or not")
    .option("--limit <count>", "at most this many", positiveNumber)
    .action((member: string, { prefix, unreadOnly, limit }: ConversationFlags) =>
      withChat(group, (chat, call) => {
        const pageSize = limit && Math.min(limit, PAGE_SIZE_MAX);
        const conversations = chat.listConversations({ member, prefix, unreadOnly, pageSize }, call);
        return showTable(group.opts(), first(limit, conversations), {
          ROOM: ({ room }) => room.name,
          METADATA: ({ room }) => opaque(room.metadata, CELL_CHARS_MAX),
          BADGE: ({ cursor }) => describeBadge(cursor),
          ACTIVE: ({ room }) => moment(Math.max(room.lastMessageMs, room.createdMs)),
          LAST: describeLast,
        });
      }),
    );

  group
    .command("badges <member...>")
    .description("show the number for each member's app icon, and how many rooms add to it")
    .action((members: string[]) =>
      withChat(group, async (chat, call) =>
        showTable(group.opts(), await chat.getBadges({ members }, call), {
          MEMBER: ({ member }) => member,
          BADGE: ({ badge }) => badge,
          ROOMS: ({ rooms }) => rooms,
        }),
      ),
    );
}

async function* first<Item>(limit: number | undefined, items: AsyncIterable<Item>): AsyncGenerator<Item> {
  let count = 0;
  for await (const item of items) {
    yield item;
    if (++count === limit) return;
  }
}

function describeBadge({ badge, mentionCount, muted }: Cursor): string {
  const notes = [mentionCount > 0 && count(mentionCount, "mention"), muted && "muted"].filter(Boolean);
  return notes.length > 0 ? `${badge} (${notes.join(", ")})` : String(badge);
}

function describeLast({ lastMessage: last }: Conversation): string {
  return last
    ? `${last.sender}${last.editedSeq ? " (edited)" : ""}: ${opaque(last.body, CELL_CHARS_MAX)}`
    : "";
}

function describe({ member, room, deliveredSeq, readSeq, unread }: Cursor): string {
  return `${member} in ${room}: delivered ${deliveredSeq}, read ${readSeq}, unread ${unread}`;
}
