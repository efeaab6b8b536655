import type { ChatClient, InboxEvent, StateEvent, SubscribeOptions } from "@postroom/client";
import type { Command } from "commander";
import { Exit } from "../exit.js";
import { nonEmpty, positiveNumber, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { warn } from "../terminal/output.js";
import { type AsFlags, asOption } from "./as-member.js";
import { showEvent } from "./show-event.js";

interface TailFlags extends AsFlags {
  readonly member?: string;
  readonly device?: string;
  readonly fromRead?: boolean;
  readonly withState?: boolean;
  readonly after?: number;
  readonly limit?: number;
  readonly follow?: boolean;
  readonly ack: boolean;
}

/** How far back `tail` starts when no member's cursor says. */
const TAIL_MESSAGES = 10;

const PIPES = `
A message is acked once it is written out. A pipe takes many more lines than its reader may use, so
"| head -n 3" can ack messages that nobody saw. Use --limit 3 instead, or --no-ack. Signals and
notices do not count towards the limit.

It exits with 1 if its last ack fails or takes over 3 seconds, or if a room of the inbox is damaged.
After HISTORY_CHANGED, which follows a restore, run it again without --after.`;

export function addTailCommand(group: Command): void {
  group
    .command("tail [room]")
    .description("print and ack what a member has missed in a room, or with no room, in its whole inbox")
    .option("--member <name>", `whose cursor; with none, the last ${TAIL_MESSAGES} messages are printed`)
    .addOption(asOption())
    .option("--device <name>", "use this device's own delivered mark", nonEmpty)
    .option("--from-read", "in an inbox, start after what was read wherever the device has no mark")
    .option("--with-state", "also print receipts, joins, leaves and changes to the room")
    .option(
      "--after <seq>",
      "start after this message instead; the cursor passes the skipped ones too",
      wholeNumber,
    )
    .option("-n, --limit <count>", "stop after this many messages, and ack no others", positiveNumber)
    .option("-f, --follow", "keep printing as messages and signals come")
    .option("--no-ack", "leave the cursor where it is")
    .addHelpText("after", PIPES)
    .action((room: string | undefined, flags: TailFlags) =>
      withChat(group, async (chat, call) => {
        let ackFailure: Error | undefined;
        const onAckLost = (cause: Error): void => {
          ackFailure = cause;
        };
        try {
          await tail(group, chat, room, flags, { ...call, onAckLost });
        } catch (error) {
          if (!ackFailure || !(error instanceof Exit)) throw error;
        }
        if (ackFailure)
          throw new Error(`the last ack failed, so these messages may come again: ${ackFailure.message}`);
      }),
    );
}

async function tail(
  group: Command,
  chat: ChatClient,
  room: string | undefined,
  flags: TailFlags,
  call: SubscribeOptions & { signal: AbortSignal },
): Promise<void> {
  const { follow, limit } = flags;
  const enough = new AbortController();
  const signal = AbortSignal.any([call.signal, enough.signal]);
  let printed = 0;
  let damaged = false;
  for await (const event of await events(chat, room, flags, { ...call, signal })) {
    if (event.type === "damaged") {
      damaged = true;
      warn(`STORE_CORRUPT: ${event.detail}; the other rooms go on`);
    } else if (event.type !== "caught_up") await showEvent(group.opts(), event, room === undefined);
    else if (!follow) break;
    // A message is acked when the loop asks for the next event, so `break` would leave the last one out.
    if (event.type === "message" && ++printed === limit) enough.abort(new Exit(damaged ? 1 : 0));
  }
  if (damaged) throw new Exit(1);
}

async function events(
  chat: ChatClient,
  room: string | undefined,
  { as: asMember, member = asMember, device, fromRead, withState, after, limit, follow, ack }: TailFlags,
  call: SubscribeOptions,
): Promise<AsyncIterable<InboxEvent | StateEvent>> {
  if (device !== undefined && member === undefined) throw new Error("--device needs a --member");
  const options = { ...call, ack: member !== undefined && ack ? "auto" : "manual" } as const;
  if (room === undefined) {
    if (member === undefined) throw new Error("name a room, or a --member whose inbox to read");
    if (after !== undefined) throw new Error("--after needs a room");
    return (asMember === undefined ? chat : chat.as(asMember)).inbox(
      { member, device, fromRead, withState },
      options,
    );
  }
  if (fromRead) throw new Error("--from-read is for a whole inbox, so name no room");
  if (member !== undefined)
    return chat.subscribe({ room, member, asMember, device, withState, afterSeq: after }, options);
  const back = follow ? TAIL_MESSAGES : (limit ?? TAIL_MESSAGES);
  const afterSeq =
    after ?? Math.max(0, (await chat.getRoom({ room }, { signal: call.signal })).headSeq - back);
  return chat.subscribe({ room, asService: true, withState, afterSeq }, options);
}
