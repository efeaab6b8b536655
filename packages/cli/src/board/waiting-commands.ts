import type { BoardPost } from "@postroom/client";
import { Directory, labelOf } from "@postroom/client/agent/directory";
import { quote } from "@postroom/shared/text";
import { startTimer } from "@postroom/shared/timer";
import type { Command } from "commander";
import { Exit } from "../exit.js";
import { nonEmpty, positiveNumber } from "../parse.js";
import { print, printJson, warn } from "../terminal/output.js";
import { choiceOf, type FilterFlags, takingFilters } from "./filters.js";
import { paneOption } from "./pane-flags.js";
import { type Place, readingSession } from "./session.js";

interface InboxFlags {
  readonly pane?: string;
  readonly wait?: boolean;
  readonly peek?: boolean;
  readonly limit?: number;
}

/** The exit code that the `timeout` program uses. */
export const TIMED_OUT = 124;
const PAGE_SIZE = 100;

const TIMEOUT_HELP = `
With --timeout, a wait that lasts longer ends with exit code ${TIMED_OUT}. Without it, there is no end.
A wait carries on across restarts of the board.`;
const WAIT_HELP = `${TIMEOUT_HELP}
Only posts made from now on count, unless --after or --since reaches back. So that no answer is missed:
  n=$(postroom board post "may I deploy?" --pane ci --kind question --json | jq .ordinal)
  postroom board wait --thread $n --after $n --timeout 600`;

export function addWaitingCommands(group: Command): void {
  group
    .command("inbox [name]")
    .description("print your unread posts and mark them read, or look at the named pane's and change nothing")
    .addOption(paneOption())
    .option("-w, --wait", "if there are none, wait for one")
    .option("-n, --limit <count>", "stop after this many, and mark no others", positiveNumber)
    .option("--peek", "only look: mark nothing read, and do not count as seen")
    .addHelpText("after", TIMEOUT_HELP)
    .action((name: string | undefined, flags: InboxFlags) =>
      readingSession(group, (place) => inbox(group, place, name, flags)),
    );

  const waiting = takingFilters(group.command("wait"));
  // An empty filter matches every post, so a script with an unset variable would take any post for its answer.
  for (const option of waiting.options) if (!option.parseArg) option.argParser(nonEmpty);
  waiting
    .description("wait for one post that matches, print it and exit")
    .addHelpText("after", WAIT_HELP)
    .action((flags: FilterFlags) => readingSession(group, (place) => wait(group, place, flags)));
}

async function inbox(
  group: Command,
  place: Place,
  name: string | undefined,
  flags: InboxFlags,
): Promise<void> {
  const { board, session, call } = place;
  const directory = await Directory.load(place);
  const paneId = name === undefined ? flags.pane : directory.require(name).paneId;
  if (!paneId) throw new Error("name the pane whose inbox to look at, or give your own with --pane");
  const [meant] = directory.has(paneId) ? [] : directory.called(paneId);
  if (meant) warn(`No pane has the id ${quote(paneId)}. For ${labelOf(meant)}, leave out the word --pane.`);

  const peek = name !== undefined || Boolean(flags.peek);
  let [left, afterOrdinal, waitMs] = [flags.limit ?? Infinity, 0, flags.wait ? waitMsOf(group) : 0];
  for (;;) {
    const request = { session, paneId, afterOrdinal, waitMs, peek, limit: Math.min(left, PAGE_SIZE) };
    const { posts, hasMore } = await board.getInbox(request, call);
    const last = posts.at(-1);
    if (!last && waitMs > 0) throw timedOut(waitMs);
    if (!last) return afterOrdinal > 0 || group.opts().json ? undefined : warn("No unread posts.");
    await showPosts(group, directory, posts);
    if (!peek) await board.markRead({ session, paneId, ordinal: last.ordinal }, call);
    [left, afterOrdinal, waitMs] = [left - posts.length, last.ordinal, 0];
    if (!hasMore || left === 0) return;
  }
}

async function wait(group: Command, place: Place, flags: FilterFlags): Promise<void> {
  const { board, session, call } = place;
  const { value: newest } = await board.listPosts({ session, newestFirst: true, limit: 1 }, call).next();
  const directory = await Directory.load(place);
  const { filter, afterOrdinal = flags.since ? 0 : (newest?.ordinal ?? 0) } = await choiceOf(
    place,
    directory,
    flags,
  );

  const waitMs = waitMsOf(group);
  const over = new AbortController();
  startTimer(waitMs, () => over.abort(timedOut(waitMs)));
  const signal = AbortSignal.any([call.signal, over.signal]);
  for await (const event of board.watch({ session, afterOrdinal, filter }, { signal })) {
    if (event.type === "roster") for (const entry of event.roster) directory.add(entry);
    if (event.type === "post") return showPosts(group, directory, [event.post]);
  }
}

export function waitMsOf(group: Command): number {
  return group.getOptionValueSource("timeout") === "default"
    ? Infinity
    : Math.ceil(group.opts().timeout * 1000);
}

function timedOut(waitMs: number): Exit {
  warn(`No post came within ${waitMs / 1000} s.`);
  return new Exit(TIMED_OUT);
}

async function showPosts(group: Command, directory: Directory, posts: readonly BoardPost[]): Promise<void> {
  if (group.opts().json) {
    for (const post of posts) await printJson(post);
    return;
  }
  const { BRANCHES, Rows } = await import("./rows.js");
  const rows = new Rows(posts, { directory, columns: process.stdout.columns || Infinity, folds: false });
  await print(posts.flatMap((post) => rows.post(post, BRANCHES.root)).join("\n"));
}
