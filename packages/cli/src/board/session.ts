import { type OnBoard, PAGE_SIZE } from "@postroom/client/agent/lists";
import { quote } from "@postroom/shared/text";
import { type Command, Option } from "commander";
import { addRemoteFlags, withBoard } from "../remote.js";
import { BOARD_ADDRESS } from "../remote-flags.js";
import { warn } from "../terminal/output.js";

/** The session that a command works on. Its signal aborts on Ctrl-C or SIGTERM. */
export type Place = OnBoard & { readonly call: { readonly signal: AbortSignal } };

/** Adds the flags that say which board to call, and which session. */
export function addBoardFlags(command: Command, timeoutSeconds?: number): Command {
  command.addOption(new Option("--session <name>", "which board").env("POSTROOM_SESSION").default("default"));
  return addRemoteFlags(command, BOARD_ADDRESS, "POSTROOM_BOARD_ADDRESS", timeoutSeconds);
}

export function inSession(group: Command, work: (place: Place) => Promise<void>): Promise<void> {
  return withBoard(group, (board, call) => work({ board, call, session: group.opts().session || "default" }));
}

/** As `inSession`, for a command that only reads. To it, a mistyped session would look like a quiet one. */
export function readingSession(group: Command, work: (place: Place) => Promise<void>): Promise<void> {
  return inSession(group, async (place) => {
    const absence = await absenceOf(place);
    if (absence) warn(absence);
    await work(place);
  });
}

/** If there is no such session, the words that say so and name the nearest. */
export async function absenceOf({ board, session, call }: Place): Promise<string | undefined> {
  // This also refuses a name that is malformed, or that the token does not cover.
  const { posts, storedPosts } = await board.getStats({ session }, call);
  if (posts + storedPosts > 0) return undefined;
  const names: string[] = [];
  try {
    for await (const name of board.listSessions({ pageSize: PAGE_SIZE }, call)) {
      if (name === session) return undefined;
      names.push(name);
    }
  } catch {
    // The command itself may still work, as it does while the store is away.
    call.signal.throwIfAborted();
    return undefined;
  }
  const { closest } = await import("fastest-levenshtein");
  const hint = names.length > 0 ? `; the nearest is ${quote(closest(session, names))}` : " yet";
  return `There is no session ${quote(session)}${hint}.`;
}
