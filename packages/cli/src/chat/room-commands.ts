import { storedBytes, storedCount } from "@postroom/client";
import type { Command } from "commander";
import { Exit } from "../exit.js";
import { withChat } from "../remote.js";
import { moment } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";

const CHANGES = [
  { name: "open", method: "openRoom", done: "opened", description: "create a room" },
  { name: "close", method: "closeRoom", done: "closed", description: "stop appends to a room; reads go on" },
  { name: "reopen", method: "reopenRoom", done: "reopened", description: "allow appends again" },
] as const;

export function addRoomCommands(group: Command): void {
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
