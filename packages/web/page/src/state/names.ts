import { foldedName, isUnnamed, type Named } from "@postroom/client/agent/names";
import { computed, signal } from "@preact/signals";
import { partingsOf } from "../text/name-ends.js";
import { escaped } from "../text/visible.js";
import { asPerson } from "./person.js";

const STRANGERS_MAX = 2000;
const THE_BOARD: Named = { paneId: "", persona: "postroom" };
const UNSEEN = /\p{Default_Ignorable_Code_Point}|\s/gu;
/** Spaces that a reader would miss, or take for a plain one. */
const ODD_SPACES = /^ | $|(?<= ) |[^\S ]/g;

const agents = signal<readonly Named[]>([]);
/** The panes that have been named on the page and are not among the agents, by id and persona. */
const strangers = new Map<string, Named>();
const strangersMet = signal<readonly Named[]>([]);

const personas = computed(() => new Map(agents.value.map(({ paneId, persona }) => [paneId, persona])));
const everyone = computed(() => [THE_BOARD, asPerson(), ...agents.value, ...strangersMet.value]);
/** For each name, all the panes that it could be taken for. */
const bearers = computed(() => {
  const names = everyone.value.flatMap((pane) =>
    [pane.paneId, ...(isUnnamed(pane) ? [] : [pane.persona, withId(pane)])].map((name) => ({ name, pane })),
  );
  return Map.groupBy(names, ({ name }) => keyOf(name));
});

/** For each name that starts and ends as another does, where the two part. */
export const partings = computed(() => partingsOf(everyone.value.map(labelOf)));

/** What a pane is called anywhere on the page. `persona` is the one that it had at the time, if that is known. */
export function nameOf(paneId: string, persona = ""): string {
  if (paneId === "") return persona;
  const known = personas.value.get(paneId);
  const pane = { paneId, persona: known ?? persona };
  return known !== undefined || meet(pane) ? labelOf(pane) : withId(pane);
}

/** Takes the agents of the session that is on show. */
export function learnNames(next: readonly Named[]): void {
  const known = personas.peek();
  if (next.length === known.size && next.every(({ paneId, persona }) => known.get(paneId) === persona))
    return;
  if (next.length === 0) {
    strangers.clear();
    strangersMet.value = [];
  }
  agents.value = next.map(({ paneId, persona }) => ({ paneId, persona }));
}

/** False if there is no room to remember the pane, so that nobody could tell whether its name is shared. */
function meet(pane: Named): boolean {
  const key = JSON.stringify(pane);
  if (strangers.has(key)) return true;
  if (strangers.size >= STRANGERS_MAX) return false;
  strangers.set(key, pane);
  // A signal may not change while the page is being drawn from it.
  queueMicrotask(() => {
    if (strangersMet.peek().length !== strangers.size) strangersMet.value = [...strangers.values()];
  });
  return true;
}

function labelOf(pane: Named): string {
  const isShared = bearers.value.get(keyOf(pane.persona))?.some((other) => other.pane.paneId !== pane.paneId);
  return isShared || isUnnamed(pane) || pane.persona === pane.paneId ? withId(pane) : pane.persona;
}

function withId(pane: Named): string {
  const id = pane.paneId.replace(ODD_SPACES, escaped);
  return isUnnamed(pane) || pane.persona === pane.paneId ? id : `${pane.persona} (${id})`;
}

/** A name with nothing to see has the key of the board's empty id, and so is always shared. */
function keyOf(name: string): string {
  return foldedName(name).replace(UNSEEN, "");
}
