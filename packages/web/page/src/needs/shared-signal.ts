import type { Signal } from "@preact/signals";
import { recall, storedSignal } from "../state/stored.js";

/** A signal that lasts, and that all the tabs of this browser keep in step. */
export function sharedSignal<T>(key: string, fallback: T): Signal<T> {
  const shared = storedSignal("localStorage", key, fallback);
  addEventListener("storage", (event) => {
    if (event.key?.endsWith(`:${key}`) !== false) shared.value = recall("localStorage", key, fallback);
  });
  return shared;
}
