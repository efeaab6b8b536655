import type { Command } from "commander";
import { collect, pointInTime, positiveNumber, wholeNumber } from "../parse.js";
import { withChat } from "../remote.js";
import { readStdin } from "../stdin.js";
import { show, warn } from "../terminal/output.js";
import { givenText, type TextFlags, takingText } from "../text-argument.js";
import { type AsFlags, asOption, named } from "./as-member.js";
import { showEvent } from "./show-event.js";
import { addTailCommand } from "./tail-command.js";

interface SenderFlags extends TextFlags, AsFlags {
  readonly sender?: string;
}

interface SendFlags extends SenderFlags {
  readonly kind: number;
  readonly key?: string;
  readonly silent?: boolean;
  readonly replaces?: number;
  readonly replyTo?: number;
  readonly reactTo?: number;
  readonly mention?: string[];
}

interface HistoryFlags extends AsFlags {
  readonly after?: number;
  readonly before?: number;
  readonly since?: number;
  readonly until?: number;
  readonly skipDeleted?: boolean;
  readonly limit?: number;
  readonly newestFirst?: boolean;
  readonly timeline?: boolean;
  readonly thread?: number;
}

export function addMessageCommands(group: Command): void {
  takingText(group.command("send <room> [text]"))
    .description("append the text, or else the bytes of standard input")
    .option("--sender <name>", "who sends it")
    .addOption(asOption())
    .option("--kind <1-6>", "passed through to readers", wholeNumber, 1)
    .option("--key <key>", "an idempotency key, which makes running this again harmless")
    .option("--silent", "do not lift the conversation, and add only to the badges of those it mentions")
    .option("--replaces <seq>", "send it as an edit of this earlier message", positiveNumber)
    .option("--reply-to <seq>", "send it as a reply in this message's thread", positiveNumber)
    .option("--react-to <seq>", "send it as a reaction to this message", positiveNumber)
    .option("--mention <member>", "a member to alert; repeat it for more", collect)
    .action(async (room: string, text: string | undefined, flags: SendFlags) => {
      const { kind, key: idempotencyKey, silent, mention: mentions, as: asMember } = flags;
      const links = { replacesSeq: flags.replaces, parentSeq: flags.replyTo, reactsToSeq: flags.reactTo };
      const sender = named("--sender", flags.sender, flags);
      const body = givenText(text, flags) ?? (await readStdin());
      const message = { room, kind, sender, body, idempotencyKey, silent, mentions, asMember, ...links };
      await withChat(group, async (chat, call) => {
        const sent = await chat.append(message, call);
        await show(group.opts(), sent, `${sent.duplicate ? "already sent" : "sent"} as seq ${sent.seq}`);
      });
    });

  takingText(group.command("signal <room> [text]"))
    .description("pass the text, or else the bytes of standard input, to live subscribers; nothing is stored")
    .option("--sender <name>", "who sends it")
    .addOption(asOption())
    .action(async (room: string, text: string | undefined, flags: SenderFlags) => {
      const sender = named("--sender", flags.sender, flags);
      const body = givenText(text, flags) ?? (await readStdin());
      await withChat(group, async (chat, call) => {
        await chat.signal({ room, sender, body, asMember: flags.as }, call);
        await show(group.opts(), { room, sender }, `signalled ${room}`);
      });
    });

  group
    .command("history <room>")
    .description("print a room's messages")
    .option("--timeline", "as a person sees them: edits applied, replies and reactions counted")
    .option("--thread <seq>", "the same for the replies to this message", positiveNumber)
    .option("--after <seq>", "only later ones", wholeNumber)
    .option("--before <seq>", "only earlier ones", positiveNumber)
    .option(
      "--since <time>",
      "only those from this date, age or epoch_ms on, such as 2026-01-31T09:30 (local) or 2h",
      pointInTime,
    )
    .option("--until <time>", "only those before it", pointInTime)
    .option("--skip-deleted", "leave deleted ones out")
    .option("--limit <count>", "at most this many", positiveNumber)
    .option("--newest-first", "start at the newest")
    .addOption(asOption())
    .action((room: string, { after, before, since, until, thread, as: asMember, ...rest }: HistoryFlags) =>
      withChat(group, async (chat, call) => {
        const range = { room, asMember, afterSeq: after, beforeSeq: before, sinceMs: since, untilMs: until };
        if (after !== undefined) {
          const { trimmedThroughSeq } = await chat.fetch({ ...range, limit: 1 }, call);
          if (trimmedThroughSeq > 0) warn(`${room} was trimmed through seq ${trimmedThroughSeq}`);
        }
        for await (const message of chat.history({ ...range, ...rest, parentSeq: thread }, call)) {
          const type = message.deleted ? "deleted" : "message";
          await showEvent(group.opts(), { type, room, ...message });
        }
      }),
    );

  addTailCommand(group);

  group
    .command("delete <room>")
    .description("hide the body of a message, and of its edits, from readers")
    .argument("<seq>", "which message", wholeNumber)
    .addOption(asOption())
    .action((room: string, seq: number, flags: AsFlags) =>
      withChat(group, async (chat, call) => {
        const result = await chat.deleteMessage({ room, seq, asMember: flags.as }, call);
        await show(
          group.opts(),
          result,
          `${result.alreadyDeleted ? "already deleted" : "deleted"} seq ${seq}`,
        );
      }),
    );
}
