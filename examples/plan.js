// A lead adds a plan, and three workers and a reviewer carry it out. A script plays each of them.

import { setTimeout as delay } from "node:timers/promises";

const PLAN = [
  { id: "tokens", title: "Name the tokens", files: ["src/tokens.ts"] },
  { id: "lexer", title: "Write the lexer", dependsOn: ["tokens"], files: ["src/lexer.ts"] },
  { id: "tree", title: "Define the syntax tree", dependsOn: ["tokens"], files: ["src/tree.ts"] },
  { id: "parser", title: "Write the parser", dependsOn: ["lexer", "tree"], files: ["src/parser"] },
  { id: "checker", title: "Check names and types", dependsOn: ["tree"], files: ["src/checker.ts"] },
  { id: "errors", title: "Word the errors", dependsOn: ["parser"], files: ["src/parser/errors.ts"] },
  { id: "guide", title: "Update the syntax guide", dependsOn: ["parser"], files: ["docs"] },
  { id: "switch", title: "Retire the old parser", dependsOn: ["checker", "errors", "guide"], files: ["src"] },
];
const WORKERS = ["ash", "birch", "cedar"];

/** Resolves when every task is done. Each step takes `beatMs`, and is told on standard output. */
export async function playPlan(board, session, beatMs) {
  // A crashed worker's task is ready again after this long. If it is left out, the client makes it 40 seconds.
  const unseenMs = 2 * beatMs + 6000;
  const pane = (name) => ({ session, paneId: name, persona: name });
  const tell = (name, text) => console.log(`  ${name.padEnd(9)} ${text}`);
  const isFinished = async () => (await board.countTasks({ session })).done === PLAN.length;

  async function update(name, { id }, said, change) {
    await delay(beatMs);
    await board.updateTask({ ...pane(name), id, ...change });
    tell(name, change.note ? `${said}: ${change.note}` : said);
  }
  const finish = (name, task, note) => update(name, task, `finishes ${task.id}`, { state: "done", note });

  /** What was handed to a pane comes before a new task. */
  async function handedTo(name) {
    for await (const task of board.listTasks({ session, paneId: name, states: ["active", "review"] }))
      if (task.paneId === name) return task;
  }

  async function work(name) {
    while (!(await isFinished())) {
      const handed = await handedTo(name);
      if (handed) {
        await askForReview(name, handed, "It now recovers at the next statement.");
        continue;
      }
      const { task } = await board.takeTask({ ...pane(name), waitMs: 1000, unseenMs });
      if (!task) continue;
      tell(name, `takes ${task.id}, and with it ${task.files}`);
      const { replies } = await board.getThread({ session, key: task.threadId });
      const earlier = replies.find(({ kind }) => kind === "task-note");
      if (earlier) {
        tell(name, `reads in its thread what ${earlier.persona} had done`);
        await finish(name, task, `I went on from where ${earlier.persona} stopped. Types are checked too.`);
      } else if (task.id === "checker") {
        await update(name, task, "notes", { note: "Names are resolved. Types are still to do." });
        return tell(name, "crashes, without a word to the board");
      } else if (task.id === "parser") {
        await reachFor("reviewer", "./src/parser/expressions.ts", task);
        await askForReview(name, task, "Every statement parses.");
      } else await finish(name, task, "The tests pass.");
    }
  }

  const askForReview = (name, task, note) =>
    update(name, task, `hands ${task.id} to the reviewer`, { state: "review", toPaneId: "reviewer", note });

  async function reachFor(name, file, { threadId }) {
    await delay(beatMs);
    try {
      await board.claim({ session, paneId: name, files: [file] });
    } catch (error) {
      if (error.reason !== "CLAIM_HELD") throw error;
      const text = `My claim on \`${file}\` was refused, since ${error.metadata.persona} holds it. I will wait.`;
      await board.reply({ ...pane(name), threadId, kind: "note", text });
      tell(name, `is refused ${file}, which ${error.metadata.persona} holds`);
    }
  }

  async function nextReview() {
    for (;;) {
      const task = await handedTo("reviewer");
      if (task) return task;
      const { posts } = await board.getInbox({ session, paneId: "reviewer", waitMs: Infinity });
      await board.markRead({ session, paneId: "reviewer", ordinal: posts.at(-1).ordinal });
    }
  }

  async function review() {
    const note = "One syntax error hides all that follow it.";
    await update("reviewer", await nextReview(), "hands it back", { state: "active", note });
    await finish("reviewer", await nextReview(), "Good now.");
  }

  await board.addTasks({ ...pane("lead"), tasks: PLAN });
  tell("lead", `adds ${PLAN.length} tasks`);
  await delay(beatMs);
  await Promise.all([...WORKERS.map(work), review()]);
  await board.post({ ...pane("lead"), kind: "milestone", text: "The new parser is in. Every task is done." });
  await board.setStatus({ ...pane("lead"), state: "done" });
  console.log(`\nAll ${PLAN.length} tasks are done.`);
}
