import { readFile } from "node:fs/promises";
import { text as allText } from "node:stream/consumers";
import { type Group, type GroupPiece, Refusal } from "@postroom/client";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { Exit } from "../exit.js";
import { cannot } from "../file-errors.js";
import { once, positiveNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { count, moment } from "../terminal/format.js";
import { printJson, show, warn } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { showEvent } from "./show-event.js";

interface ConsumeFlags {
  readonly prefix?: string;
  readonly fromNow?: boolean;
  readonly limit?: number;
  readonly follow?: boolean;
  readonly commit: boolean;
}

const WORKERS = `
Run it several times with --follow, and the commands share the rooms. A message is committed once it is
written out, so "| head -n 3" can commit messages that nobody saw. Use --limit 3 instead, or --no-commit.`;

export function addFeedCommands(chat: Command): void {
  chat
    .command("consume <group>")
    .description("print and commit what a group has not had yet, from every room; creates the group")
    .option(
      "--prefix <prefix>",
      "only rooms whose names start with this; a group keeps its first prefix",
      once,
    )
    .option("--from-now", "if the group is new, skip the history so far")
    .option("-n, --limit <count>", "stop after this many messages, and commit no others", positiveNumber)
    .option("-f, --follow", "keep printing as messages come")
    .option("--no-commit", "leave the group where it is")
    .addHelpText("after", WORKERS)
    .action((group: string, flags: ConsumeFlags) => consume(chat, group, flags));

  chat
    .command("groups")
    .description("list the groups, with their workers and the messages that they have not committed")
    .action(() =>
      withChat(chat, (client, call) =>
        showTable(chat.opts(), warningOfPasses(client.listGroups({}, call)), {
          GROUP: ({ name }) => name,
          PREFIX: ({ prefix }) => prefix,
          WORKERS: ({ workers }) => workers,
          LAG: ({ lag, lagIsPartial }) => `${lag}${lagIsPartial ? "+" : ""}`,
          CREATED: ({ createdMs }) => moment(createdMs),
        }),
      ),
    );

  chat
    .command("passed-over <group>")
    .description("list the latest messages that a group's workers gave up on")
    .action((group: string) =>
      withChat(chat, async (client, call) => {
        for await (const { name, passedOver } of client.listGroups({}, call)) {
          if (name !== group) continue;
          return showTable(chat.opts(), passedOver, {
            ROOM: ({ room }) => room,
            SEQ: ({ seq }) => seq || "a notice",
            PASSED: ({ passedMs }) => moment(passedMs),
          });
        }
        throw new Refusal("GROUP_NOT_FOUND", `there is no group ${quote(group)} that the token covers`, {
          group,
        });
      }),
    );

  chat
    .command("delete-group <group>")
    .description("remove a group and end its workers; no room changes")
    .action((group: string) =>
      withChat(chat, async (client, call) => {
        await client.deleteGroup({ group }, call);
        await show(chat.opts(), { group }, `deleted the group ${group}`);
      }),
    );

  chat
    .command("export-group <group>")
    .description("print how far a group has got in each room, as lines of JSON")
    .action((group: string) =>
      withChat(chat, async (client, call) => {
        for await (const piece of client.exportGroup({ group }, call)) await printJson(piece);
      }),
    );

  chat
    .command("import-group <group> <file>")
    .description('create a group from an export, after its rooms; the file "-" is standard input')
    .action(async (group: string, file: string) => {
      const pieces = await readPieces(file);
      const rooms = pieces.reduce((sum, piece) => sum + piece.rooms.length, 0);
      await withChat(chat, async (client, call) => {
        await client.importGroup({ group, pieces }, call);
        await show(
          chat.opts(),
          { group, rooms },
          `imported the group ${group}, with its place in ${count(rooms, "room")}`,
        );
      });
    });
}

async function* warningOfPasses(groups: AsyncIterable<Group>): AsyncGenerator<Group> {
  for await (const group of groups) {
    const passed = count(group.passedOverCount, "message");
    if (group.passedOverCount > 0)
      warn(`the group ${quote(group.name)} has passed over ${passed}; see "postroom chat passed-over"`);
    yield group;
  }
}

function consume(
  chat: Command,
  group: string,
  { prefix, fromNow, limit, follow, commit }: ConsumeFlags,
): Promise<void> {
  return withChat(chat, async (client, call) => {
    const enough = new AbortController();
    const signal = AbortSignal.any([call.signal, enough.signal]);
    let printed = 0;
    for await (const event of client.consume(
      { group, prefix, fromNow },
      { signal, commit: commit ? "auto" : "manual" },
    )) {
      if (event.type === "damaged") warn(`${event.detail}; the rest goes on`);
      else if (event.type !== "caught_up") await showEvent(chat.opts(), event, true);
      else if (!follow) enough.abort(new Exit(0));
      // An event is committed when the loop asks for the next, so `break` would leave the last one out.
      if (event.type === "message" && ++printed === limit) enough.abort(new Exit(0));
    }
  });
}

async function readPieces(file: string): Promise<GroupPiece[]> {
  const source = file === "-" ? "standard input" : file;
  const text = await (file === "-" ? allText(process.stdin) : readFile(file, "utf8")).catch(
    (error: unknown) => {
      throw cannot(`read ${source}`, error);
    },
  );
  // Trimming also drops a byte order mark.
  const lines = text.split("\n").map((line) => line.trim());
  return lines.flatMap((line, index) => {
    const piece = line === "" ? [] : parsePiece(line);
    if (!piece) throw new Error(`line ${index + 1} of ${source} is not a line of export-group`);
    return piece;
  });
}

function parsePiece(line: string): GroupPiece | undefined {
  try {
    const piece = JSON.parse(line);
    return Array.isArray(piece.rooms) ? piece : undefined;
  } catch {
    return undefined;
  }
}
