import { isUtf8 } from "node:buffer";
import { mintThreadId } from "@postroom/client/agent/threads";
import { type Command, Option } from "commander";
import { withBoard } from "../remote.js";
import { readStdin } from "../stdin.js";
import { show, warn } from "../terminal/output.js";
import { givenText, type TextFlags, takingText } from "../text-argument.js";

interface PaneFlags {
  readonly pane: string;
  readonly persona?: string;
}

interface PostFlags extends PaneFlags, TextFlags {
  readonly kind: string;
  readonly toPane?: string;
  readonly toPersona?: string;
  readonly key?: string;
}

export function addWriteCommands(group: Command): void {
  const asPane = (usage: string): Command =>
    group
      .command(usage)
      .addOption(new Option("--pane <id>", "who you are").env("POSTROOM_PANE").makeOptionMandatory())
      .addOption(new Option("--persona <name>", "the name to show").env("POSTROOM_PERSONA"));
  const posting = (usage: string, kind: string): Command =>
    takingText(asPane(usage))
      .option("--kind <kind>", "any word, such as milestone or blocked", kind)
      .option("--to-pane <id>", "the recipient")
      .option("--to-persona <name>", "the recipient's name")
      .option("--key <key>", "an idempotency key: posting again with it adds nothing");

  posting("post [text]", "note")
    .description("start a thread with the text, or else standard input")
    .option("--thread <name>", "makes the thread's id <pane>/<name> (default: a random name)")
    .addOption(new Option("--standalone", "start no thread, so that nothing can reply").conflicts("thread"))
    .action((text: string | undefined, flags: PostFlags & { thread?: string; standalone?: boolean }) => {
      const name = flags.thread || mintThreadId(flags.pane, flags.key);
      const threadId = name.startsWith(`${flags.pane}/`) ? name : `${flags.pane}/${name}`;
      return post(group, flags.standalone ? "" : threadId, text, flags);
    });

  posting("reply <thread> [text]", "reply")
    .description("reply to a thread with the text, or else standard input")
    .action((threadId: string, text: string | undefined, flags: PostFlags) => {
      if (!threadId) throw new Error("the thread's id is empty");
      return post(group, threadId, text, flags);
    });

  asPane("register")
    .description("put a pane on the roster")
    .action(({ pane, persona }: PaneFlags) =>
      withBoard(group, async (board, call) => {
        const result = await board.register({ session: group.opts().session, paneId: pane, persona }, call);
        await show(group.opts(), result, `registered ${pane}`);
        warnUnlessDurable(result);
      }),
    );
}

async function post(
  group: Command,
  threadId: string,
  given: string | undefined,
  flags: PostFlags,
): Promise<void> {
  const { pane: paneId, persona, kind, toPane: toPaneId, toPersona, key: idempotencyKey } = flags;
  const text = givenText(given, flags) ?? (await stdinText());
  await withBoard(group, async (board, call) => {
    const { session } = group.opts();
    const posted = await board.post(
      { session, paneId, persona, kind, text, threadId, toPaneId, toPersona, idempotencyKey },
      call,
    );
    await show(
      group.opts(),
      { ...posted, threadId },
      `posted #${posted.ordinal}${threadId && ` in thread ${threadId}`}`,
    );
    warnUnlessDurable(posted);
  });
}

async function stdinText(): Promise<string> {
  const bytes = await readStdin();
  if (!isUtf8(bytes)) throw new Error("standard input is not UTF-8 text");
  return new TextDecoder().decode(bytes).replace(/\r?\n$/, "");
}

function warnUnlessDurable({ durable }: { durable: boolean }): void {
  if (!durable) warn("It is shown but not stored: the board is live-only.");
}
