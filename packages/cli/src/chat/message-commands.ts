import type { ChatClient, ChatEvent } from "@postroom/client";
import type { Command } from "commander";
import { positiveNumber, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { readStdin } from "../stdin.js";
import { show } from "../terminal/output.js";
import { showMessage } from "./show-message.js";

interface SendFlags {
  readonly sender: string;
  readonly kind: number;
  readonly key?: string;
}

interface HistoryFlags {
  readonly after?: number;
  readonly before?: number;
  readonly limit?: number;
  readonly newestFirst?: boolean;
}

interface TailFlags {
  readonly member?: string;
  readonly after?: number;
  readonly follow?: boolean;
  readonly ack: boolean;
}

/** How far back `tail` starts when no member's cursor says. */
const TAIL_MESSAGES = 10;

export function addMessageCommands(group: Command): void {
  group
    .command("send <room> [text]")
    .description("append the text, or else the bytes of standard input")
    .requiredOption("--sender <name>", "who sends it")
    .option("--kind <1-6>", "passed through to readers", wholeNumber, 1)
    .option("--key <key>", "an idempotency key, which makes running this again harmless")
    .action(async (room: string, text: string | undefined, { sender, kind, key }: SendFlags) => {
      const body = text ?? (await readStdin());
      await withChat(group, async (chat, call) => {
        const sent = await chat.append({ room, kind, sender, body, idempotencyKey: key }, call);
        await show(group.opts(), sent, `${sent.duplicate ? "already sent" : "sent"} as seq ${sent.seq}`);
      });
    });

  group
    .command("history <room>")
    .description("print a room's messages")
    .option("--after <seq>", "only later ones", wholeNumber)
    .option("--before <seq>", "only earlier ones", positiveNumber)
    .option("--limit <count>", "at most this many", positiveNumber)
    .option("--newest-first", "start at the newest")
    .action((room: string, { after, before, ...rest }: HistoryFlags) =>
      withChat(group, async (chat, call) => {
        for await (const message of chat.history(
          { room, afterSeq: after, beforeSeq: before, ...rest },
          call,
        )) {
          const type = message.deleted ? "deleted" : "message";
          await showMessage(group.opts(), { type, room, ...message });
        }
      }),
    );

  group
    .command("tail [room]")
    .description("print and ack what a member has missed in a room, or with no room, in its whole inbox")
    .option("--member <name>", `whose cursor; with none, the last ${TAIL_MESSAGES} messages are printed`)
    .option("--after <seq>", "start after this message instead", wholeNumber)
    .option("-f, --follow", "keep printing as messages come")
    .option("--no-ack", "leave the cursor where it is")
    .action((room: string | undefined, flags: TailFlags) =>
      withChat(group, async (chat, { signal }) => {
        for await (const event of await tail(chat, room, flags, signal)) {
          if (event.type !== "caught_up") await showMessage(group.opts(), event, room === undefined);
          else if (!flags.follow) break;
        }
      }),
    );

  group
    .command("delete <room>")
    .description("hide a message's body from readers")
    .argument("<seq>", "which message", wholeNumber)
    .action((room: string, seq: number) =>
      withChat(group, async (chat, call) => {
        const result = await chat.deleteMessage({ room, seq }, call);
        await show(
          group.opts(),
          result,
          `${result.alreadyDeleted ? "already deleted" : "deleted"} seq ${seq}`,
        );
      }),
    );
}

async function tail(
  chat: ChatClient,
  room: string | undefined,
  { member, after, ack }: TailFlags,
  signal: AbortSignal,
): Promise<AsyncIterable<ChatEvent>> {
  const options = { signal, ack: member !== undefined && ack ? "auto" : "manual" } as const;
  if (room === undefined) {
    if (member === undefined) throw new Error("name a room, or a --member whose inbox to read");
    if (after !== undefined) throw new Error("--after needs a room");
    return chat.inbox({ member }, options);
  }
  if (member !== undefined) return chat.subscribe({ room, member, afterSeq: after }, options);
  const afterSeq = after ?? Math.max(0, (await chat.getRoom({ room }, { signal })).headSeq - TAIL_MESSAGES);
  return chat.subscribe({ room, member: "postroom-tail", afterSeq }, options);
}
