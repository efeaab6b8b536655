import { batch, type Signal, signal } from "@preact/signals";
import { fitted } from "./shapes.js";

/**
 * `localStorage` lasts, and is shared by tabs. `sessionStorage` ends with the tab, and each token has its own part
 * of it. A browser may deny or fill either.
 */
type Area = "localStorage" | "sessionStorage";

const PREFIX = "postroom:";
const OF_NO_TOKEN = new Set(["tokens"]);
const NEVER_FORGOTTEN = new Set(["name", "theme"].map((key) => PREFIX + key));
const OWNED = /^postroom:@\w+:/;

const signals = new Map<string, { stored: Signal<unknown>; reread(): void }>();
let owner = "";
let forgotten = false;

addEventListener("storage", ({ key }) => {
  if (key === null) reread("localStorage");
  else signals.get(`localStorage ${key.slice(PREFIX.length)}`)?.reread();
});
// A page that comes back from the browser's cache has missed those events, and may hold a token that was forgotten.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/** Gives `fallback` also in place of a value that has another shape. */
export function recall<T>(area: Area, key: string, fallback: T): T {
  return fitted(key, read(area, nameOf(area, key)), fallback);
}

/** `undefined` forgets. */
export function remember(area: Area, key: string, value: unknown): void {
  write(area, nameOf(area, key), value);
}

/** A signal whose value survives a reload, and follows other tabs. It writes only what it is given. A key has one. */
export function storedSignal<T>(area: Area, key: string, fallback: T): Signal<T> {
  const made = signals.get(`${area} ${key}`);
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
  if (!OF_NO_TOKEN.has(key)) signals.set(`${area} ${key}`, { stored, reread });
  return stored;
}

/** Turns to another part of `sessionStorage`. */
export function setOwner(next: string): void {
  if (next === owner) return;
  owner = next;
  reread("sessionStorage");
}

/** The lists that the other parts of `sessionStorage` hold under this key, each with a way to replace it. */
export function listsOfOthers<Item>(key: string): { items: Item[]; keep(items: Item[]): void }[] {
  return namesIn("sessionStorage")
    .filter((name) => name.replace(OWNED, PREFIX) === PREFIX + key && name !== nameOf("sessionStorage", key))
    .map((name) => ({
      items: fitted<Item[]>(key, read("sessionStorage", name), []),
      keep: (items) => write("sessionStorage", name, items),
    }));
}

/** Forgets all but the name and the theme, and reloads. Nothing is written meanwhile. */
export function forgetAll(): void {
  forgotten = true;
  for (const area of ["localStorage", "sessionStorage"] as const) {
    for (const name of namesIn(area)) if (!NEVER_FORGOTTEN.has(name)) window[area].removeItem(name);
  }
  history.replaceState(null, "");
  location.reload();
}

function read(area: Area, name: string): unknown {
  try {
    return JSON.parse(window[area].getItem(name) ?? "null");
  } catch {
    return null;
  }
}

function write(area: Area, name: string, value: unknown): void {
  if (forgotten) return;
  try {
    if (value === undefined) window[area].removeItem(name);
    else window[area].setItem(name, JSON.stringify(value));
  } catch {
    // The page works without; it only forgets on a reload.
  }
}

function reread(area: Area): void {
  batch(() => {
    for (const [name, signal] of signals) if (name.startsWith(area)) signal.reread();
  });
}

function nameOf(area: Area, key: string): string {
  const owned = owner && area === "sessionStorage" && !OF_NO_TOKEN.has(key);
  return `${PREFIX}${owned ? `@${owner}:` : ""}${key}`;
}

function namesIn(area: Area): string[] {
  try {
    return Object.keys(window[area]).filter((name) => name.startsWith(PREFIX));
  } catch {
    return [];
  }
}
