import { effect, type Signal, signal } from "@preact/signals";

/** `localStorage` lasts, and `sessionStorage` ends with the tab. A browser may deny or fill either. */
type Area = "localStorage" | "sessionStorage";

export function recall<T>(area: Area, key: string, fallback: T): T {
  try {
    return JSON.parse(window[area].getItem(`postroom:${key}`) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

/** `undefined` forgets. */
export function remember(area: Area, key: string, value: unknown): void {
  try {
    if (value === undefined) window[area].removeItem(`postroom:${key}`);
    else window[area].setItem(`postroom:${key}`, JSON.stringify(value));
  } catch {
    // The page works without; it only forgets on a reload.
  }
}

/** A signal whose value survives a reload. */
export function storedSignal<T>(area: Area, key: string, fallback: T): Signal<T> {
  const stored = signal(recall(area, key, fallback));
  effect(() => remember(area, key, stored.value));
  return stored;
}
