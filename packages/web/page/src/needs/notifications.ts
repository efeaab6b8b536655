import type { Need } from "@postroom/web/protocol/stream";
import { effect, signal, untracked } from "@preact/signals";
import type { Board } from "../state/board.js";
import { go, route } from "../state/route.js";
import { recall, remember, storedSignal } from "../state/stored.js";
import { number } from "../text/format.js";
import { visible, visibleName } from "../text/visible.js";
import { idOf, keepDismissals } from "./dismissed.js";
import { kindOf, subjectOf } from "./kinds.js";

/** Within this time, needs past the first few share one notification. */
const [BURST_MS, SINGLES_MAX] = [10_000, 3];
const [TOLD_MAX, BODY_CHARS_MAX, SUMMED_LINES_MAX] = [2000, 200, 4];

/** What the tabs of this browser have told of, so that only one of them tells of each need. */
interface Told {
  readonly ids: readonly string[];
  readonly burst: { readonly session: string; readonly startMs: number; readonly count: number };
}
const NOTHING_TOLD: Told = { ids: [], burst: { session: "", startMs: 0, count: 0 } };

/** The key of the need whose notification was clicked, until its card has the focus. */
export const soughtNeed = signal("");
export const wanted = storedSignal("localStorage", "notify", false);
/** A phone's browser may grant the permission, and then let only a service worker use it. */
export const unusable = signal(!("Notification" in window));

/** Tells the desktop of each need that begins from now on, if the person wants that. Gives a way to stop. */
export function notifyOfNeeds(board: Board): () => void {
  const { session } = board;
  let known: ReadonlySet<string> | undefined;
  return effect(() => {
    const listed = board.fleet.value?.needs;
    if (!listed) return;
    const before = known;
    const now = new Set(listed.items.map((need) => idOf(session, need)));
    known = now;
    untracked(() => {
      const someEnded = !before || [...before].some((id) => !now.has(id));
      if (someEnded && !listed.more) forgetEnded(session, now);
      const begun = listed.items.filter((need) => before?.has(idOf(session, need)) === false);
      if (begun.length > 0 && isOn()) tell(session, begun);
    });
  });
}

export function isOn(): boolean {
  return wanted.value && !unusable.value && Notification.permission === "granted";
}

/** An agent that goes back to an earlier reason gets that reason's key again, and it is news again. */
function forgetEnded(session: string, listed: ReadonlySet<string>): void {
  const lasts = (id: string): boolean => listed.has(id) || !id.startsWith(`${session} `);
  keepDismissals(lasts);
  const told = recall("localStorage", "told", NOTHING_TOLD);
  if (!told.ids.every(lasts)) remember("localStorage", "told", { ...told, ids: told.ids.filter(lasts) });
}

function tell(session: string, begun: readonly Need[]): void {
  const told = recall("localStorage", "told", NOTHING_TOLD);
  const ids = new Set(told.ids);
  const fresh = begun.filter((need) => !ids.has(idOf(session, need)));
  const [first] = fresh;
  if (!first) return;
  const goesOn = told.burst.session === session && Math.abs(Date.now() - told.burst.startMs) < BURST_MS;
  const { startMs, count } = goesOn ? told.burst : { startMs: Date.now(), count: 0 };
  const burst = { session, startMs, count: count + fresh.length };
  for (const need of fresh) ids.add(idOf(session, need));
  remember("localStorage", "told", { ids: [...ids].slice(-TOLD_MAX), burst });

  if (burst.count <= SINGLES_MAX) {
    for (const need of fresh) show(session, need, headlineOf(need), bodyOf(need), idOf(session, need));
    return;
  }
  const lines = fresh.slice(0, SUMMED_LINES_MAX).map(headlineOf);
  if (burst.count > lines.length) lines.push(`and ${number(burst.count - lines.length)} more`);
  const tag = `${session} burst ${Math.floor(startMs / BURST_MS)}`;
  show(session, first, `${number(burst.count)} new things need you`, lines.join("\n"), tag);
}

function headlineOf(need: Need): string {
  const project = need.task?.project.split(/[\\/]/).findLast(Boolean);
  return `${subjectOf(need)}${project ? ` in ${visibleName(project)}` : ""} ${kindOf(need).says}`;
}

function bodyOf({ question, note, task }: Need): string {
  const text = question?.text ?? (note || task?.title || "");
  return visible(text.length > BODY_CHARS_MAX ? `${text.slice(0, BODY_CHARS_MAX).toWellFormed()}…` : text);
}

function show(session: string, { key }: Need, title: string, body: string, tag: string): void {
  try {
    const notification = new Notification(`${title} · ${session}`, { body, tag });
    notification.onclick = () => {
      window.focus();
      notification.close();
      // The cards are on show beside a thread, unless the screen is narrow.
      const isShown = route.peek().session === session && document.querySelector(".needs")?.checkVisibility();
      if (!isShown) go({ session });
      soughtNeed.value = key;
    };
  } catch {
    unusable.value = true;
  }
}
