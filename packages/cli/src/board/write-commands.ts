import { isUtf8 } from "node:buffer";
import { mintThreadId } from "@postroom/client/agent/threads";
import { type Command, Option } from "commander";
import { oneName } from "../parse.js";
import { readStdin } from "../stdin.js";
import { show, warn } from "../terminal/output.js";
import { givenText, type TextFlags, takingText } from "../text-argument.js";
import { type Destination, destinationOf, type RecipientFlags, recipientOf } from "./addressing.js";
import { labelOf } from "./directory.js";
import { asPane, isPerson, type PaneFlags, warnUnlessDurable } from "./pane-flags.js";
import { inSession, type Place } from "./session.js";

interface PostFlags extends PaneFlags, TextFlags, RecipientFlags {
  readonly kind: string;
  readonly key?: string;
}

export function addWriteCommands(group: Command): void {
  const posting = (usage: string, kind: string): Command =>
    takingText(asPane(group.command(usage)))
      .option("--kind <kind>", "any word, such as milestone or blocked", kind)
      .addOption(
        new Option("--to <name>", "the recipient: its id, its persona, or the start of either")
          .argParser(oneName)
          .conflicts(["toPane", "toPersona"]),
      )
      .option("--to-pane <id>", "the recipient's exact id")
      .option("--to-persona <name>", "the recipient's exact name")
      .option("--key <key>", "an idempotency key: posting again with it adds nothing");

  posting("post [text]", "note")
    .description("start a thread with the text, or else standard input")
    .option("--thread <name>", "makes the thread's id <pane>/<name> (default: a random name)")
    .addOption(new Option("--standalone", "start no thread, so that nothing can reply").conflicts("thread"))
    .action(
      (text: string | undefined, flags: PostFlags & { thread?: string; standalone?: boolean }, command) => {
        const name = flags.thread || mintThreadId(flags.pane, flags.key);
        const threadId = name.startsWith(`${flags.pane}/`) ? name : `${flags.pane}/${name}`;
        return post(command, text, async () => ({ threadId: flags.standalone ? "" : threadId }));
      },
    );

  posting("reply <post> [text]", "reply")
    .description("answer a post by its number, or a thread by its id, with the text or else standard input")
    .action((target: string, text: string | undefined, flags: PostFlags, command) => {
      if (!target) throw new Error("the thread's id is empty");
      return post(command, text, (place) => destinationOf(place, target, flags));
    });

  asPane(group.command("register"))
    .description("put a pane on the roster")
    .action(({ pane, persona }: PaneFlags) =>
      inSession(group, async ({ board, session, call }) => {
        const result = await board.register({ session, paneId: pane, persona }, call);
        await show(group.opts(), result, `registered ${pane}`);
        warnUnlessDurable(result);
      }),
    );
}

async function post(
  command: Command,
  given: string | undefined,
  destinationIn: (place: Place) => Promise<Destination>,
): Promise<void> {
  const [group, flags] = [command.parent as Command, command.opts<PostFlags>()];
  const { pane: paneId, persona = isPerson(command) ? paneId : "", kind, key: idempotencyKey } = flags;
  const text = givenText(given, flags) ?? (await stdinText());
  await inSession(group, async (place) => {
    const { board, session, call } = place;
    const destination = { ...(await destinationIn(place)), ...(await recipientOf(place, flags)) };
    const posted = await board.post(
      { session, paneId, persona, kind, text, idempotencyKey, ...destination },
      call,
    );
    const { threadId, toPaneId = "", toPersona = "", replyTo } = destination;
    // A recipient is named only if it was looked up.
    const to =
      (flags.to || replyTo) && (toPaneId ? labelOf({ paneId: toPaneId, persona: toPersona }) : toPersona);
    await show(
      group.opts(),
      { ...posted, threadId },
      `posted #${posted.ordinal}${to ? ` to ${to}` : ""}${threadId && ` in thread ${threadId}`}`,
    );
    if (text.trim() === "") warn(`The text of #${posted.ordinal} is empty.`);
    warnUnlessDurable(posted);
    // A post shows its pane as working, and a person who then stays quiet is not a silent agent.
    if (isPerson(command)) await board.setStatus({ session, paneId, state: "idle" }, call);
  });
}

async function stdinText(): Promise<string> {
  const bytes = await readStdin();
  if (!isUtf8(bytes)) throw new Error("standard input is not UTF-8 text");
  return new TextDecoder().decode(bytes).replace(/\r?\n$/, "");
}
