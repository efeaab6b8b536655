import { linesWithin, nameOf, quoteId, quotePhrase } from "@postroom/client/agent/quoting";
import type { Claim } from "@postroom/contracts/plain-board";

const PATH_CHARS_MAX = 200;
/** With JSON's escapes, this stays within what a program passes on. */
const LINES_BYTES_MAX = 3000;

/** Stops an edit. There is no output for the opposite, since an "allow" would skip the user's own permission rules. */
export function denialOf(obstacles: readonly Claim[]): object {
  const shown = linesWithin(obstacles, lineOf, LINES_BYTES_MAX);
  const leftOut = obstacles.length - shown.length;
  const lines = [
    "Postroom denied this edit, and nothing was changed.",
    ...shown,
    ...(leftOut > 0 ? [`At least ${leftOut} more of its files are held.`] : []),
    "Do not change a held file another way, such as from the shell. Go on with other files, or use the postroom ask " +
      "tool to ask the holder to make the change or to let go of the file.",
  ];
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: lines.join("\n"),
    },
  };
}

function lineOf(obstacle: Claim): string {
  const task = obstacle.taskId && `, for task ${quoteId(obstacle.taskId)}`;
  return `${quotePhrase(obstacle.files[0] ?? "", PATH_CHARS_MAX)} is held by ${nameOf(obstacle)}${task}.`;
}
