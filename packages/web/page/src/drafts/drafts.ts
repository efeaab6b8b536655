import type { Post, Draft as Said } from "@postroom/web/protocol/posts";
import type { Need } from "@postroom/web/protocol/stream";
import { storedSignal } from "../state/stored.js";

export interface Address extends Pick<Said, "threadId" | "replyTo" | "answers" | "toPaneId" | "toPersona"> {
  /** When the post `replyTo` arrived. A session that is deleted and begun again gives its ordinal to another. */
  readonly replyToMs?: number;
}

/** What a text is for. It is fixed by the first key, and only the person changes it. */
export interface Aim {
  readonly to: Address;
  readonly label: string;
  /** What it answers, so that the card can be shown after the board has stopped listing it. */
  readonly need?: Need | undefined;
}

/** All that makes a retry the same post: the board keeps each pane's keys apart, so the sender is part of it. */
export type Attempt = Pick<Said, "text" | "key" | "paneId" | "persona">;

export interface Draft extends Aim {
  readonly session: string;
  readonly place: string;
  /** What is in the box. */
  readonly text: string;
  /** Texts that have left the box and are not yet confirmed, oldest first. */
  readonly outbox: readonly Attempt[];
  /** An attempt that is back in the box, and may have been posted. */
  readonly doubtful?: Attempt | undefined;
  /** Why the last attempt failed, as a sentence. */
  readonly problem?: string | undefined;
  /** Its place has gone to another post, so it is shown among the needs. */
  readonly stray?: boolean;
}

export type Slot = Pick<Draft, "session" | "place">;

/** The drafts of this tab, in every session. */
export const drafts = storedSignal<readonly Draft[]>("sessionStorage", "drafts", []);
/** The drafts that were not read from storage. Nothing is sending the outbox of one that was. */
const live = new WeakSet<Draft>();
drafts.subscribe((all) => {
  for (const draft of all.filter((one) => !live.has(one))) {
    if (draft.outbox[0]) keep(takenBack(draft, "The page did not get the board's answer.", draft.outbox[0]));
    else if (!isHeld(draft)) discard(draft);
  }
});

export function addressOf({ threadId, ordinal, arrivedMs, paneId, persona, kind }: Post): Address {
  const answers = ["question", "blocked"].includes(kind.toLowerCase());
  return { threadId, replyTo: ordinal, answers, replyToMs: arrivedMs, toPaneId: paneId, toPersona: persona };
}

export function draftAt({ session, place }: Slot): Draft | undefined {
  return drafts.value.find((draft) => draft.session === session && draft.place === place);
}

export function keep(draft: Draft): void {
  const old = draftAt(draft);
  live.add(draft);
  drafts.value = old ? drafts.value.map((one) => (one === old ? draft : one)) : [...drafts.value, draft];
}

export function discard(slot: Slot): void {
  const old = draftAt(slot);
  if (old) drafts.value = drafts.value.filter((one) => one !== old);
}

/** Whether it has any text that the board may lack. */
export function isHeld({ text, outbox }: Draft): boolean {
  return text !== "" || outbox.length > 0;
}

/** With its outbox back in the box, a line for each Enter. */
export function takenBack(draft: Draft, problem: string, doubtful: Attempt | undefined): Draft {
  const texts = [...draft.outbox.map(({ text }) => text), draft.text];
  return { ...draft, text: texts.filter(Boolean).join("\n"), outbox: [], problem, doubtful };
}
