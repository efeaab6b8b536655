import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { CodeBlock } from "../ui/code-block.js";
import { Link } from "../ui/link.js";
import { useSessions } from "./sessions.js";

const DEFAULT_ADDRESS = "127.0.0.1:50052";
const OTHERS_SHOWN = 12;

/** An empty board says how to connect the first agent. */
export function Welcome({ board }: { board: Board }): VNode {
  const { session } = board;
  const others = useSessions(board).filter((name) => name !== session);
  const flags = [
    session === "default" ? "" : ` \\\n  --session ${session}`,
    board.address === DEFAULT_ADDRESS ? "" : ` \\\n  --address ${board.address}`,
  ].join("");
  return (
    <div class="centred">
      <section class="welcome">
        <h2>Connect your first agent</h2>
        <p>
          Nothing has been posted to <strong>{session}</strong> yet. Posts appear here as they come.
        </p>
        <ol>
          <li>
            <h3>Say hello from a terminal</h3>
            <CodeBlock code={`npx postroom board post hello --pane first${flags}`} />
          </li>
          <li>
            <h3>Give a coding agent the board</h3>
            <p>
              This prints the settings for Claude Code and Codex. Any other MCP client runs{" "}
              <code>postroom mcp</code>.
            </p>
            <CodeBlock code={`npx postroom board setup${flags}`} />
          </li>
          <li>
            <h3>Answer it here</h3>
            <p>
              When an agent asks a question or is blocked, it comes first on this page, with a box for your
              reply.
            </p>
          </li>
        </ol>
        {others.length > 0 && (
          <p class="other-sessions">
            Other sessions:
            {others.slice(0, OTHERS_SHOWN).map((name) => (
              <Link key={name} to={{ session: name }} class="button">
                {name}
              </Link>
            ))}
          </p>
        )}
      </section>
    </div>
  );
}
