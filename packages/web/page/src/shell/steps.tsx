import type { Access } from "@postroom/web/protocol/sessions";
import type { VNode } from "preact";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { usePolled } from "../state/use-polled.js";
import { sentence } from "../text/format.js";
import { visible } from "../text/visible.js";
import { CodeBlock } from "../ui/code-block.js";
import { Icon } from "../ui/icon.js";
import { boardCommand, credentialsCommand } from "./commands.js";

const ACCESS_POLL_MS = 10_000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])(:|$)/;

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
    isDone: ({ agents }) =>
      agents.value.some((agent) => agent.project || ("program" in agent && agent.program)),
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
  const { value: access, problem } = usePolled(
    `${board.starts.value}`,
    (signal) => call("access", {}, signal),
    ACCESS_POLL_MS,
  );
  return (
    <>
      {access && <Before board={board} access={access} />}
      {!access && problem && (
        <p class="problem">The commands cannot be shown. {sentence(visible(problem.message))}</p>
      )}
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
              {access && <CodeBlock code={boardCommand(words, board.session, access)} />}
            </li>
          ),
        )}
      </ol>
    </>
  );
}

function Before({ board, access }: { board: Board; access: Access }): VNode {
  const credentials = credentialsCommand(access);
  const wants = [
    access.clientCertificate && "a client certificate",
    access.token && "a token that may write",
  ];
  const far = !LOOPBACK.test(location.hostname) && (LOOPBACK.test(access.address) || access.caFile !== "");
  return (
    <>
      {far && <p class="before">Run these on the machine that serves this page.</p>}
      {credentials && (
        <details class="before" open={board.isEmpty.value}>
          <summary>
            The board asks for {wants.filter(Boolean).join(" and ")}. Run this first, in bash or zsh, and
            start your agent from the same terminal.{" "}
            {!board.mayWrite.value && "The token of this tab may not write."}
          </summary>
          <CodeBlock code={credentials} />
        </details>
      )}
    </>
  );
}
