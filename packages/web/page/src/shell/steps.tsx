import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { CodeBlock } from "../ui/code-block.js";
import { Icon } from "../ui/icon.js";
import { Before, useAccess } from "./access.js";
import { commandOf } from "./commands.js";

interface Step {
  readonly title: string;
  readonly text?: string;
  readonly words: string;
  isDone(board: Board): boolean;
}

export const STEPS: readonly Step[] = [
  {
    title: "Say hello from a terminal",
    words: "post hello --pane first",
    isDone: (board) => board.head > 0,
  },
  {
    title: "Give a coding agent the board",
    text: "This prints the settings for Claude Code and Codex. Other MCP clients run “postroom mcp”.",
    words: "setup",
    // Hooks and the MCP server report where their agent runs. A post from a terminal does not.
    isDone: ({ agents }) => agents.value.some((agent) => agent.project || agent.program),
  },
  {
    title: "Answer a question here",
    text: "Questions come first on this page, with a box for your reply. This asks one.",
    words: "post 'Shall I go on?' \\\n  --pane first --kind question --to human",
    isDone: ({ posts }) => posts.value.some(({ person, answered }) => person && answered.length > 0),
  },
];

/** `done` has the places of the steps that are done. */
export function Steps({ board, done }: { board: Board; done: readonly number[] }): VNode {
  const access = useAccess("access", `${board.starts.value}`);
  return (
    <>
      <Before service="The board" of={access} open={board.isEmpty.value}>
        Start your agent from the same terminal.{" "}
        {!board.mayWrite.value && "The token of this tab may not write."}
      </Before>
      <ol>
        {STEPS.map(({ title, text, words }, place) =>
          done.includes(place) ? (
            <li key={title} class="done">
              <Icon name="check" />
              <h3>
                {title}
                <span class="unseen"> (done)</span>
              </h3>
            </li>
          ) : (
            <li key={title}>
              <h3>{title}</h3>
              {text && <p>{text}</p>}
              {access.value && <CodeBlock code={commandOf("board", words, access.value, board.session)} />}
            </li>
          ),
        )}
      </ol>
    </>
  );
}
