import { Directory } from "@postroom/client/agent/directory";
import type { Command } from "commander";
import { positiveNumber } from "../parse.js";
import { withBoard } from "../remote.js";
import { moment } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { choiceOf, type FilterFlags, takingFilters } from "./filters.js";
import { marksOf } from "./marks.js";
import { readingSession } from "./session.js";
import type { TailFlags } from "./tail.js";

const TAIL_HELP = `
Times are local, from the server's clock. "(read)" says that every recipient has read a post. A question
is marked [open], and a reply to one [answers #12] or [comment on #12]. The last line counts what is not drawn.

A post of over 9 lines or 800 characters is folded, and so is a thread of over 10 replies, except with
--full, --thread, --text or --search. A filter searches all stored posts, and the newest 5,000 matches are drawn.
--json folds nothing, and prints a thread a line, or with --follow a watch event a line.
In a script, use "board wait": "tail --follow | grep -m1" hangs until the post after its match.`;

export function addReadCommands(group: Command): void {
  takingFilters(group.command("tail"))
    .description("draw the threads as a tree, the latest activity last")
    .option("-f, --follow", "keep drawing as posts come")
    .option("-n, --last <threads>", "only the newest threads", positiveNumber)
    .option("--full", "fold no long post or thread")
    .addHelpText("after", TAIL_HELP)
    .action(async (flags: TailFlags) => {
      // Its libraries for measuring text would slow the start of every other command.
      const { tail } = await import("./tail.js");
      await readingSession(group, (place) => tail(place, { ...flags, json: group.opts().json }));
    });

  takingFilters(group.command("posts"))
    .description("search the stored posts, those that tail no longer shows included")
    .action((flags: FilterFlags) =>
      readingSession(group, async (place) => {
        const { board, session, call } = place;
        const directory = await Directory.load(place);
        const { filter, afterOrdinal } = await choiceOf(place, directory, flags);
        await showTable(group.opts(), board.listPosts({ session, afterOrdinal, filter }, call), {
          "#": (post) => post.ordinal,
          ARRIVED: (post) => moment(post.arrivedMs),
          PERSONA: (post) => directory.nameOf(post),
          TO: (post) => directory.recipientsOf(post),
          KIND: (post) => post.kind,
          THREAD: (post) => post.threadKey,
          TEXT: (post) => [post.text, ...marksOf(post, directory)].join(" "),
        });
      }),
    );

  group
    .command("roster")
    .description("list the registered panes")
    .action(() =>
      readingSession(group, async ({ board, session, call }) =>
        showTable(group.opts(), await board.getRoster({ session }, call), {
          PANE: (entry) => entry.paneId,
          PERSONA: (entry) => entry.persona,
          "LAST SEEN": (entry) => moment(entry.lastSeenMs),
        }),
      ),
    );

  group
    .command("stats")
    .description("count what the board shows, and what it does not")
    .action(() =>
      readingSession(group, async ({ board, session, call }) => {
        const stats = await board.getStats({ session }, call);
        const lines = Object.entries(stats).map(([name, value]) => {
          const words = name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
          return `${words.padEnd(24)}${JSON.stringify(value)}`;
        });
        await show(group.opts(), stats, lines);
      }),
    );

  group
    .command("sessions")
    .description("list the sessions")
    .action(() =>
      withBoard(group, (board, call) =>
        showTable(group.opts(), board.listSessions({}, call), { SESSION: String }),
      ),
    );
}
