import { BoardClient } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import { clientOptions } from "../../remote-flags.js";
import type { Target } from "../hook/flags.js";
import { type Finding, ok, problem } from "./finding.js";
import { placeOf } from "./target.js";

const GET_TOKEN =
  'Set POSTROOM_TOKEN to a token from "postroom token new NAME --level write" that covers the session.';

/** Whether the board answers, and would let an agent write. Nothing is written. */
export async function checkBoard(target: Target, timeoutSeconds: number): Promise<Finding[]> {
  const { session, token } = target;
  const answers = ok("board", `the board answers for ${placeOf(target)}`);
  let board: BoardClient | undefined;
  try {
    board = new BoardClient({ ...clientOptions({ ...target, timeout: timeoutSeconds }), onRetry: undefined });
    const { level } = await board.getStats({ session });
    if (level === "look" || level === "read")
      return [answers, problem("token", `the token has the level ${level}`, GET_TOKEN)];
    return [answers, ok("token", token ? "the token may write" : "the board asks for no token")];
  } catch (error) {
    if (isRefusal(error, "UNAUTHENTICATED", "FORBIDDEN"))
      return [answers, problem("token", token ? error.detail : "the board asks for a token", GET_TOKEN)];
    const mend =
      'Start the board with "postroom serve", or run setup again with the right --address, --session and TLS options.';
    return [problem("board", `${placeOf(target)} cannot be used: ${messageOf(error)}`, mend)];
  } finally {
    await board?.close();
  }
}
