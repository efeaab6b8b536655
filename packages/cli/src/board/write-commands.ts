import { isUtf8 } from "node:buffer";
import { Directory, labelOf } from "@postroom/client/agent/directory";
import { namedIn } from "@postroom/client/agent/names";
import { mintThreadId } from "@postroom/client/agent/threads";
import { type Command, Option } from "commander";
import { collect, nonEmpty } from "../parse.js";
import { readStdin } from "../stdin.js";
import { show, warn } from "../terminal/output.js";
import { givenText, type TextFlags, takingText } from "../text-argument.js";
import {
  type Destination,
  destinationOf,
  type RecipientFlags,
  recipientsIn,
  warnOfLeavers,
} from "./addressing.js";
import { type AnswerFlags, isAnswer, outcomeLines, outcomeOf, questionsAt } from "./answering.js";
import { actorOf, asPane, type PaneFlags, warnUnlessDurable } from "./pane-flags.js";
import { inSession, type Place } from "./session.js";

interface PostFlags extends PaneFlags, TextFlags, RecipientFlags, AnswerFlags {
  readonly kind: string;
  readonly key?: string;
}

const TO_HELP = `
--to with a persona that several panes share reaches them all. It refuses a pane that has left. A post
to a name that nobody has waits for such a pane, with a warning.`;

const REPLY_HELP = `
A reply to a number goes to that post's author, and one to a thread's id addresses nobody.
A reply by a question's addressee always closes it. Anyone else's does too, unless it has --comment.
But the asker, a pane whose agent program is running, and a shell that such a program runs must give --answers.`;

export function addWriteCommands(group: Command): void {
  const posting = (usage: string, kind: string): Command =>
    takingText(asPane(group.command(usage)))
      .option("--kind <kind>", "any word, such as milestone or blocked", kind)
      .addOption(
        new Option("--to <names>", "ids, personas or their starts, human or all; commas between several")
          .argParser((names, earlier: string[] | undefined) => collect(nonEmpty(names), earlier))
          .conflicts(["toPane", "toPersona"]),
      )
      .option("--to-pane <id>", "the recipient's exact id")
      .option("--to-persona <name>", "the recipient's exact name")
      .option("--key <key>", "an idempotency key: posting again with it adds nothing")
      .addHelpText("after", TO_HELP);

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
    .option("--answers", "close the question, even as an agent or as its asker")
    .addOption(
      new Option("--comment", "leave the question open, unless it is addressed to you").conflicts("answers"),
    )
    .addHelpText("after", REPLY_HELP)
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
  const { kind, key: idempotencyKey } = flags;
  const isReply = command.name() === "reply";
  const text = givenText(given, flags) ?? (await stdinText());
  await inSession(group, async (place) => {
    const { board, session, call } = place;
    const directory = new Directory();
    if (isReply || flags.to) await directory.refresh(place);
    // For an exact name it serves only for warnings, so the post goes ahead without it.
    else if (flags.toPane || flags.toPersona) await directory.refresh(place).catch(() => {});
    const destination = { ...(await destinationIn(place)), ...recipientsIn(directory, flags) };
    const questions = isReply && directory.hasOpenQuestions ? await questionsAt(place, destination) : [];
    const answers = isReply && isAnswer(flags, directory, destination, questions);
    const posted = await board.post(
      { session, ...actorOf(command), kind, text, idempotencyKey, answers, ...destination },
      call,
    );
    const mayHaveAnswered = questions.length > 0 || (isReply && !posted.accepted);
    const outcome = mayHaveAnswered ? await outcomeOf(place, posted.ordinal, questions) : undefined;
    const { threadId, replyTo } = destination;
    // Recipients are named only if they were looked up.
    const to = (flags.to || replyTo ? namedIn(destination) : [])
      .map((pane) => labelOf({ ...pane, persona: directory.nameOf(pane) }))
      .join(", ");
    await show(group.opts(), { ...posted, threadId, ...outcome }, [
      `posted #${posted.ordinal}${to && ` to ${to}`}${threadId && ` in thread ${threadId}`}`,
      ...(outcome ? outcomeLines(outcome) : []),
    ]);
    warnOfLeavers(directory, destination);
    if (text.trim() === "") warn(`The text of #${posted.ordinal} is empty.`);
    warnUnlessDurable(posted);
  });
}

async function stdinText(): Promise<string> {
  const bytes = await readStdin();
  if (!isUtf8(bytes)) throw new Error("standard input is not UTF-8 text");
  return new TextDecoder().decode(bytes).replace(/\r?\n$/, "");
}
