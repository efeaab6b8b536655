import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal } from "@postroom/shared/refusal";
import { type Command, Option } from "commander";
import { Exit } from "../exit.js";
import { age, oneName, positiveNumber } from "../parse.js";
import { count } from "../terminal/format.js";
import { amount, type ErasingFlags, erasing, type Outcome, type Pass, withErasingFlags } from "./erasing.js";

interface TrimFlags extends ErasingFlags {
  readonly through?: number;
  readonly olderThan?: number;
  readonly prefix?: string;
  readonly all?: boolean;
}

interface Bound {
  readonly throughSeq: number | undefined;
  readonly beforeMs: number | undefined;
}

/** Trims that are under way together share their flushes. */
const ROOMS_AT_ONCE = 16;

export function addTrimCommand(group: Command): void {
  withErasingFlags(group.command("trim [room]"))
    .description("remove the oldest messages of a room, or of many rooms by age")
    .addOption(
      new Option("--through <seq>", "this message and all before it")
        .argParser(positiveNumber)
        .conflicts(["olderThan", "prefix", "all"]),
    )
    .option("--older-than <age>", "those older than this, such as 90d; the units are s, m, h, d and w", age)
    .addOption(
      new Option("--prefix <prefix>", "in every room whose name starts with this")
        .argParser(oneName)
        .conflicts("all"),
    )
    .option("--all", "in every room")
    .action(async (room: string | undefined, flags: TrimFlags) => {
      const { through, olderThan, prefix, all } = flags;
      if (through === undefined && olderThan === undefined) throw new Error("give --through or --older-than");
      if ((room === undefined) === (prefix === undefined && !all))
        throw new Error("name a room, or else give --prefix or --all");
      // Fixed here, so that no more goes than the question said.
      const beforeMs = olderThan === undefined ? undefined : Math.max(1, Date.now() - olderThan);
      const bound = { throughSeq: through, beforeMs };
      const refused = new Set<string>();
      await erasing(group, "trim", flags, (pass) =>
        room === undefined ? trimRooms(pass, prefix, bound, refused) : trimRoom(pass, room, bound),
      );
      if (refused.size > 0) throw new Exit(1);
    });
}

async function trimRoom(pass: Pass, room: string, bound: Bound): Promise<Outcome> {
  pass.progress.update("trimming");
  const { trimmedCount, trimmedBytes } = await trim(pass, room, bound);
  return {
    value: { room, trimmedCount, trimmedBytes },
    what: `${amount(trimmedCount, trimmedBytes)} from ${room}`,
  };
}

/** A damaged room is reported and added to `refused`, and the others go on. */
async function trimRooms(
  pass: Pass,
  prefix: string | undefined,
  bound: Bound,
  refused: Set<string>,
): Promise<Outcome> {
  const value = { searchedRooms: 0, changedRooms: 0, trimmedCount: 0, trimmedBytes: 0 };
  await inParallel(pass.chat.listRooms({ prefix }, pass.call), ROOMS_AT_ONCE, async ({ name }) => {
    const trimmed = await trim(pass, name, bound).catch((error: unknown) => {
      if (isRefusal(error, "ROOM_NOT_FOUND")) return;
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
      pass.progress.warn(error.message);
      refused.add(name);
    });
    value.searchedRooms++;
    if (trimmed?.trimmedCount) value.changedRooms++;
    value.trimmedCount += trimmed?.trimmedCount ?? 0;
    value.trimmedBytes += trimmed?.trimmedBytes ?? 0;
    pass.progress.update(
      `${count(value.searchedRooms, "room")} searched, ${count(value.trimmedCount, "message")} found`,
    );
  });
  const from = `${value.changedRooms.toLocaleString("en-US")} of ${count(value.searchedRooms, "room")}`;
  return { value, what: `${amount(value.trimmedCount, value.trimmedBytes)} from ${from}` };
}

/** A trim reads all that it removes, so it gets no deadline. */
function trim({ chat, call, dryRun }: Pass, room: string, bound: Bound) {
  return chat.trimRoom({ room, ...bound, dryRun }, { ...call, timeoutMs: Infinity });
}
