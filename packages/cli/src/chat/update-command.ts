import type { CallOptions, ChatClient, RoomUpdate } from "@postroom/client";
import type { Command } from "commander";
import { retention, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { confirm } from "../terminal/confirm.js";
import { count, duration, opaque } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { amount } from "./erasing.js";

interface UpdateFlags extends Omit<RoomUpdate, "room" | "retentionMs"> {
  readonly retention?: number;
  readonly yes?: boolean;
}

export function addUpdateCommand(group: Command): void {
  group
    .command("update <room>")
    .description("change a room's metadata, budgets, readers or retention, and show them")
    .option("--metadata <text>", "kept with the room, such as a title; it may be empty")
    .option("--expected-metadata <text>", "change nothing unless this is the room's metadata now")
    .option("--bytes-cliff <bytes>", "the room's own budget of bytes; 0 returns to the conf's", wholeNumber)
    .option("--msgs-cliff <count>", "the same for messages", wholeNumber)
    .option("--members-only", "let only its members subscribe")
    .option("--no-members-only", "let anyone subscribe who has not left it")
    .option(
      "--retention <age>",
      "keep trimming messages older than this, such as 90d; 0 returns to the conf's",
      retention,
    )
    .option("-y, --yes", "do not ask first if the retention would trim messages at once")
    .action((room: string, { retention: retentionMs, yes, ...changes }: UpdateFlags) =>
      withChat(group, async (chat, call) => {
        if (retentionMs && !yes) await askBeforeTrimming(chat, room, retentionMs, call);
        const updated = await chat.updateRoom({ room, retentionMs, ...changes }, call);
        await show(group.opts(), updated, [
          `${room} may hold ${count(updated.bytesCliff, "byte")} in ${count(updated.msgsCliff, "message")}`,
          updated.metadata.length > 0 ? `metadata: ${opaque(updated.metadata)}` : "no metadata",
          ...(updated.membersOnly ? ["only its members can subscribe"] : []),
          ...(updated.retentionMs ? [`messages are kept for ${duration(updated.retentionMs)}`] : []),
        ]);
      }),
    );
}

async function askBeforeTrimming(
  chat: ChatClient,
  room: string,
  retentionMs: number,
  call: CallOptions,
): Promise<void> {
  const trim = { room, beforeMs: Math.max(1, Date.now() - retentionMs), dryRun: true };
  const { trimmedCount, trimmedBytes } = await chat.trimRoom(trim, { ...call, timeoutMs: Infinity });
  if (trimmedCount === 0) return;
  const effect = `would trim ${amount(trimmedCount, trimmedBytes)} from ${room} at once, for good`;
  if (!process.stdin.isTTY) throw new Error(`this ${effect}, and there is no terminal to ask at; add --yes`);
  await confirm(`This ${effect}. Go on?`);
}
