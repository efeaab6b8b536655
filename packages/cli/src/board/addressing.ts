import type { NewPost } from "@postroom/client";
import { addressOf } from "@postroom/client/agent/names";
import { findPost, replyFields } from "@postroom/client/agent/threads";
import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { warn } from "../terminal/output.js";
import { ambiguous, Directory, labelOf } from "./directory.js";
import { ordinalIn } from "./filters.js";
import type { Place } from "./session.js";

export interface RecipientFlags {
  readonly to?: string;
  readonly toPane?: string;
  readonly toPersona?: string;
}

type Recipient = Pick<NewPost, "toPaneId" | "toPersona">;

/** Where a post goes. */
export type Destination = Recipient & Pick<NewPost, "replyTo"> & { readonly threadId: string };

/** The recipient that the flags name, if any. Only `--to` is looked up. */
export async function recipientOf(
  { board, session, call }: Place,
  { to, toPane, toPersona }: RecipientFlags,
): Promise<Recipient | undefined> {
  if (!to && !toPane) return toPersona ? { toPaneId: "", toPersona } : undefined;
  if (!to) {
    // The directory serves only for a warning, so the post goes ahead if it cannot be loaded.
    const directory = await Directory.load(board, session, call).catch(() => undefined);
    const [meant] = toPane && directory && !directory.has(toPane) ? directory.called(toPane) : [];
    if (meant) warn(`No pane has the id ${quote(toPane ?? "")}. To reach ${labelOf(meant)}, use --to.`);
    return { toPaneId: toPane, toPersona: toPersona ?? "" };
  }
  const found = (await Directory.load(board, session, call)).called(to);
  const address = addressOf(to, found);
  if (!address) throw ambiguous(to, found);
  if (!found[0]) warn(`No pane is called ${quote(to)} now. The post waits for one with that id or persona.`);
  else if (found[0].state === "left") warn(`${labelOf(found[0])} has left, and may never read it.`);
  return address;
}

/** Where a reply to `target` goes. That is a post's number, or else a thread's id. */
export async function destinationOf(
  { board, session, call }: Place,
  target: string,
  { pane, key }: { readonly pane: string; readonly key?: string },
): Promise<Destination> {
  const ordinal = ordinalIn(target);
  const post = ordinal === undefined ? undefined : await findPost(board, { session, ordinal }, call);
  if (post) return replyFields(post, pane, key);

  const isUnknown = await board.getThreadRoot({ session, key: target }, call).then(
    () => false,
    (error) => isRefusal(error, "THREAD_NOT_FOUND"),
  );
  if (isUnknown && ordinal !== undefined) {
    throw new Error(
      `session ${quote(session)} has no post #${ordinal}, or it has expired; nothing was posted`,
    );
  }
  if (isUnknown)
    warn(`There is no thread ${quote(target)}. The reply is provisional until its root arrives.`);
  return { threadId: target };
}
