import { storedBytes, storedCount } from "@postroom/shared/room-size";
import type { Command } from "commander";
import { Exit } from "../exit.js";
import { collect, retention } from "../parse.js";
import { withChat } from "../remote.js";
import { moment } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { addUpdateCommand } from "./update-command.js";

interface OpenFlags {
  readonly member?: string[];
  readonly metadata?: string;
  readonly retention?: number;
}

const CHANGES = [
  { name: "close", method: "closeRoom", done: "closed", description: "stop appends to a room; reads go on" },
  { name: "reopen", method: "reopenRoom", done: "reopened", description: "allow appends again" },
] as const;

export function addRoomCommands(group: Command): void {
  group
    .command("open <room>")
    .description("create a room")
    .option(
      "--member <name>",
      "a member who joins at once; repeat it for more. Only members can then subscribe",
      collect,
    )
    .option("--metadata <text>", "kept with the room, such as a title")
    .option("--retention <age>", "keep trimming messages older than this, such as 90d", retention)
    .action((room: string, { member: members, metadata, retention: retentionMs }: OpenFlags) =>
      withChat(group, async (chat, call) =>
        show(
          group.opts(),
          await chat.openRoom({ room, members, metadata, retentionMs }, call),
          `opened ${room}`,
        ),
      ),
    );

  addUpdateCommand(group);

  for (const { name, method, done, description } of CHANGES) {
    group
      .command(`${name} <room>`)
      .description(description)
      .action((room: string) =>
        withChat(group, async (chat, call) =>
          show(group.opts(), await chat[method]({ room }, call), `${done} ${room}`),
        ),
      );
  }

  group
    .command("rooms")
    .description("list the rooms")
    .option("--prefix <prefix>", "only names that start with this")
    .action(({ prefix }: { prefix?: string }) =>
      withChat(group, (chat, call) =>
        showTable(group.opts(), chat.listRooms({ prefix }, call), {
          ROOM: (room) => room.name,
          STATE: (room) => (room.closed ? "closed" : "open"),
          READERS: (room) => (room.membersOnly ? "members" : "anyone"),
          MESSAGES: storedCount,
          DELETED: (room) => room.deletedCount,
          BYTES: storedBytes,
          FULL: (room) =>
            `${Math.floor(100 * Math.max(storedBytes(room) / room.bytesCliff, storedCount(room) / room.msgsCliff))}%`,
          CREATED: (room) => moment(room.createdMs),
        }),
      ),
    );

  group
    .command("audit <room>")
    .description("check a room's stored rows against its counters; exits 1 if it finds a problem")
    .action((room: string) =>
      withChat(group, async (chat, call) => {
        const audit = await chat.auditRoom({ room }, { ...call, timeoutMs: Infinity });
        await show(group.opts(), audit, audit.ok ? `${room} is sound` : audit.problems);
        if (!audit.ok) throw new Exit(1);
      }),
    );
}
