import { computed } from "@preact/signals";
import { storedSignal } from "../state/stored.js";

const DISMISSED_MAX = 2000;

/** A need, or a person's post that is shown among them. */
interface Card {
  readonly key: string;
}

const dismissed = storedSignal<readonly string[]>("localStorage", "dismissed", []);
const dismissedKeys = computed(() => new Set(dismissed.value));

/** Hides a card in this browser. */
export function dismiss({ key }: Card): void {
  dismissed.value = [...dismissed.value, key].slice(-DISMISSED_MAX);
}

export function restore(cards: readonly Card[]): void {
  const keys = new Set(cards.map(({ key }) => key));
  dismissed.value = dismissed.value.filter((key) => !keys.has(key));
}

export function isDismissed({ key }: Card): boolean {
  return dismissedKeys.value.has(key);
}
