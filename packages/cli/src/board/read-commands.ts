import type { Command } from "commander";
import { positiveNumber, wholeNumber } from "../parse.js";
import { withBoard } from "../remote.js";
import { moment } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import type { TailFlags } from "./tail.js";

interface PostsFlags {
  readonly after?: number;
  readonly pane?: string;
  readonly persona?: string;
  readonly toPane?: string;
  readonly toPersona?: string;
  readonly kind?: string;
  readonly thread?: string;
  readonly text?: string;
}

export function addReadCommands(group: Command): void {
  const inSession = (): { session: string } => ({ session: group.opts().session });

  group
    .command("tail")
    .description("draw the threads as a tree")
    .option("-f, --follow", "keep drawing as posts come")
    .option("-n, --last <threads>", "only the newest threads", positiveNumber)
    .action(async (flags: TailFlags) => {
      // Its libraries for measuring text would slow the start of every other command.
      const { tail } = await import("./tail.js");
      await withBoard(group, (board, call) =>
        tail(board, { ...flags, ...inSession(), json: group.opts().json }, call),
      );
    });

  group
    .command("posts")
    .description("search the stored posts, those that tail no longer shows included")
    .option("--after <ordinal>", "only later ones", wholeNumber)
    .option("--pane <id>", "only this pane's")
    .option("--persona <name>", "only those posted under this name")
    .option("--to-pane <id>", "only those addressed to this pane")
    .option("--to-persona <name>", "only those addressed to this name")
    .option("--kind <kind>", "only this kind")
    .option("--thread <id>", "only this thread's")
    .option("--text <words>", "only those that hold these words, in any case")
    .action(({ after, pane, persona, toPane, toPersona, kind, thread, text }: PostsFlags) =>
      withBoard(group, (board, call) => {
        const filter = { paneId: pane, persona, toPaneId: toPane, toPersona, kind, threadId: thread, text };
        return showTable(
          group.opts(),
          board.listPosts({ ...inSession(), afterOrdinal: after, filter }, call),
          {
            "#": (post) => post.ordinal,
            ARRIVED: (post) => moment(post.arrivedMs),
            PERSONA: (post) => post.persona,
            KIND: (post) => post.kind,
            THREAD: (post) => post.threadKey,
            TEXT: (post) => post.text,
          },
        );
      }),
    );

  group
    .command("roster")
    .description("list the registered panes")
    .action(() =>
      withBoard(group, async (board, call) =>
        showTable(group.opts(), await board.getRoster(inSession(), call), {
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
      withBoard(group, async (board, call) => {
        const stats = await board.getStats(inSession(), call);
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
