import { CallError, type Reason, Refusal } from "@postroom/client";
import { quoteName, quotePhrase } from "@postroom/client/agent/quoting";
import { messageOf } from "@postroom/shared/text";
import { OutOfTime } from "./time-limits.js";

/** A failure whose message already tells the model what to do. */
export class ToolError extends Error {}

const DETAIL_CHARS_MAX = 400;
const TRY_LATER =
  "Carry on with other work, and repeat this call later: that is safe, and posts nothing twice.";
const NEEDS_TOKEN = "Trying again will not help. Tell the user that this MCP server needs a POSTROOM_TOKEN";

const ADVICE: Partial<Record<Reason, string>> = {
  UNAUTHENTICATED: `${NEEDS_TOKEN} that the board knows.`,
  FORBIDDEN: `${NEEDS_TOKEN} that may write to this session.`,
  TEXT_TOO_LARGE: "Shorten the text, or put it in a file and post the path.",
  INVALID_FIELD: "Correct that and call again. If it is none of your arguments, tell the user.",
  LIMIT_REACHED: "Use less of what it names, or try again later. If it lasts, tell the user.",
  SEQ_OUT_OF_RANGE: "No post has that number yet. Call catch_up without since to see the newest.",
  HISTORY_CHANGED: "The board was restored or emptied. Call catch_up to see it as it is now.",
};

/** What went wrong and what to do about it. */
export function explain(error: unknown, session: string): string {
  if (error instanceof ToolError) return error.message;
  const detail = quotePhrase(messageOf(error), DETAIL_CHARS_MAX);
  if (error instanceof Refusal) return `The board refused: ${detail}. ${ADVICE[error.reason] ?? TRY_LATER}`;
  if (error instanceof CallError || error instanceof OutOfTime) {
    return [
      `The board ${quoteName(session)} cannot be reached: ${detail}. ${TRY_LATER}`,
      "If it stays away, ask the user to start it with `postroom serve`, or to check POSTROOM_BOARD_ADDRESS.",
    ].join("\n");
  }
  return `The call failed: ${detail}. Tell the user if it happens again.`;
}
