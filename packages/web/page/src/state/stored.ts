import { type Signal, signal } from "@preact/signals";
import { fitted } from "./shapes.js";

/** `localStorage` lasts, and is shared by tabs. `sessionStorage` ends with the tab. A browser may deny or fill either. */
type Area = "localStorage" | "sessionStorage";

const PREFIX = "postroom:";
const NEVER_FORGOTTEN = new Set(["name", "theme"]);
/** The keys that end in a session's name. They are stored only for the sessions last given to `keepSession`. */
const OF_SESSION = /^(?:read:|absence |here )(.*)$/s;
const SESSIONS_MAX = 50;

const signals = new Map<string, { stored: Signal<unknown>; reread(): void }>();
/** What has been remembered of other sessions, until they are kept or the page ends. */
const unstored = new Map<string, unknown>();
let forgotten = false;

addEventListener("storage", ({ key }) => {
  for (const [name, { reread }] of signals) if (key === null || key === PREFIX + name) reread();
});
// A page that comes back from the browser's cache has missed those events, and may hold a token that was forgotten.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/** Gives `fallback` also in place of a value that has another shape. */
export function recall<T>(area: Area, key: string, fallback: T): T {
  try {
    return fitted(
      key,
      JSON.parse(window[area].getItem(PREFIX + key) ?? "null") ?? unstored.get(key),
      fallback,
    );
  } catch {
    return fallback;
  }
}

/** `undefined` forgets. */
export function remember(area: Area, key: string, value: unknown): void {
  if (forgotten) return;
  unstored.delete(key);
  try {
    if (value === undefined) window[area].removeItem(PREFIX + key);
    else if (isStorable(key)) window[area].setItem(PREFIX + key, JSON.stringify(value));
    else unstored.set(key, value);
  } catch {
    // The page works without; it only forgets on a reload.
  }
}

/** A signal whose value survives a reload, and follows other tabs. It writes only what it is given. A key has one. */
export function storedSignal<T>(area: Area, key: string, fallback: T): Signal<T> {
  const made = signals.get(key);
  if (made) return made.stored as Signal<T>;
  let known = recall(area, key, fallback);
  const stored = signal(known);
  stored.subscribe((value) => {
    if (value !== known) remember(area, key, value);
    known = value;
  });
  const reread = (): void => {
    known = recall(area, key, fallback);
    stored.value = known;
  };
  signals.set(key, { stored, reread });
  return stored;
}

/** For a session that has something in it. It may take the place of the one that was kept longest ago. */
export function keepSession(session: string): void {
  const others = recall<string[]>("localStorage", "kept", []).filter((name) => name !== session);
  remember("localStorage", "kept", [...others, session].slice(-SESSIONS_MAX));
  for (const key of keysIn("localStorage")) if (!isStorable(key)) remember("localStorage", key, undefined);
  for (const [key, value] of [...unstored]) remember("localStorage", key, value);
}

/** Forgets all but the name and the theme, and reloads. Nothing is written meanwhile. */
export function forgetAll(): void {
  for (const area of ["localStorage", "sessionStorage"] as const) {
    for (const key of keysIn(area)) if (!NEVER_FORGOTTEN.has(key)) remember(area, key, undefined);
  }
  forgotten = true;
  history.replaceState(null, "");
  location.reload();
}

function isStorable(key: string): boolean {
  const session = OF_SESSION.exec(key)?.[1];
  return session === undefined || recall<string[]>("localStorage", "kept", []).includes(session);
}

function keysIn(area: Area): string[] {
  try {
    return Object.keys(window[area]).flatMap((name) =>
      name.startsWith(PREFIX) ? name.slice(PREFIX.length) : [],
    );
  } catch {
    return [];
  }
}
