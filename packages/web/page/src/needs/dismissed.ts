import type { Post } from "@postroom/web/protocol/posts";
import type { Need } from "@postroom/web/protocol/stream";
import { computed } from "@preact/signals";
import { route } from "../state/route.js";
import { storedSignal } from "../state/stored.js";

const DISMISSED_MAX = 2000;

/** A need, or a person's answer that is shown among them. */
type Card = Need | Post;

const dismissed = storedSignal<readonly string[]>("localStorage", "dismissed", []);
const dismissedIds = computed(() => new Set(dismissed.value));
const session = computed(() => route.value.session);

/** A need's key is unique only within one life of one session. */
export function idOf(session: string, card: Card): string {
  return "key" in card
    ? `${session} ${card.key} ${card.sinceMs}`
    : `${session}/answer ${card.ordinal} ${card.arrivedMs}`;
}

/** Hides a card of the session on show, in this browser. */
export function dismiss(card: Card): void {
  dismissed.value = [...dismissed.value, idOf(session.value, card)].slice(-DISMISSED_MAX);
}

export function restore(cards: readonly Card[]): void {
  const ids = new Set(cards.map((card) => idOf(session.value, card)));
  keepDismissals((id) => !ids.has(id));
}

export function keepDismissals(lasts: (id: string) => boolean): void {
  if (!dismissed.value.every(lasts)) dismissed.value = dismissed.value.filter(lasts);
}

export function isDismissed(card: Card): boolean {
  return dismissedIds.value.has(idOf(session.value, card));
}
