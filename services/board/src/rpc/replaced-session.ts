import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Session } from "../session/session.js";

/** Ends a call that has outlived its session. `deletions` is the session's count when the call began. */
export function checkNotDeleted(session: Session, deletions: number): void {
  if (session.deletions === deletions) return;
  const metadata = { session: session.name, head: session.board.head };
  throw new Refusal("HISTORY_CHANGED", `the session ${quote(session.name)} has been deleted`, metadata);
}

/** Ends a watch that has passed ordinals which now have posts. `backfills` is the count when it began. */
export function checkNotBackfilled(session: Session, backfills: number): void {
  if (session.backfills === backfills) return;
  const detail = `the session ${quote(session.name)} has been imported, so read it again from the start`;
  throw new Refusal("HISTORY_CHANGED", detail, { session: session.name, head: session.board.head });
}
