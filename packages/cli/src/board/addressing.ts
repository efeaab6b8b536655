import type { NewPost } from "@postroom/client";
import { type Directory, labelOf } from "@postroom/client/agent/directory";
import { type Address, addressingOf, departureOf, groupCalled, namedIn } from "@postroom/client/agent/names";
import { findPost, replyFields } from "@postroom/client/agent/threads";
import { ordinalIn } from "@postroom/client/agent/times";
import { isRefusal } from "@postroom/shared/refusal";
import { printable, quote } from "@postroom/shared/text";
import { warn } from "../terminal/output.js";
import type { Place } from "./session.js";

export interface RecipientFlags {
  readonly pane: string;
  readonly to?: readonly string[];
  readonly toPane?: string;
  readonly toPersona?: string;
}

/** Where a post goes. */
export type Destination = Partial<Address> & Pick<NewPost, "replyTo"> & { readonly threadId: string };

/** The recipients that the flags name, if any. Only `--to` is looked up. */
export function recipientsIn(
  directory: Directory,
  { pane, to, toPane = "", toPersona = "" }: RecipientFlags,
): Address | undefined {
  if (to) {
    const found = addressingOf(to, directory.entries, { label: labelOf, senderId: pane, keepsUnknown: true });
    if ("refusal" in found) throw new Error(`${printable(found.refusal)}. Nothing was posted.`);
    for (const warning of found.warnings) warn(`${warning}.`);
    return found.address;
  }
  const [meant] = toPane && !directory.has(toPane) && !groupCalled(toPane) ? directory.called(toPane) : [];
  if (meant) warn(`No pane has the id ${quote(toPane)}. To reach ${labelOf(meant)}, use --to.`);
  return toPane || toPersona ? { toPaneId: toPane, toPersona, toPaneIds: [] } : undefined;
}

export function warnOfLeavers(directory: Directory, destination: Destination): void {
  for (const { paneId, persona } of namedIn(destination)) {
    const [pane] = paneId ? [directory.get(paneId)] : directory.called(persona);
    if (pane?.state === "left") warn(`${labelOf(pane)} ${departureOf(pane)}, and may never read it.`);
  }
}

/** Where a reply to `target` goes. That is a post's number, or else a thread's id. */
export async function destinationOf(
  place: Place,
  target: string,
  { pane, key }: { readonly pane: string; readonly key?: string },
): Promise<Destination> {
  const { board, session, call } = place;
  const ordinal = ordinalIn(target);
  const post = ordinal === undefined ? undefined : await findPost(place, ordinal);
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
