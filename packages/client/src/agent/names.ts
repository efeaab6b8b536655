/** A pane, and the name that it goes by. */
export interface Named {
  readonly paneId: string;
  readonly persona: string;
  readonly state?: string;
}

const FALLBACK_ID_CHARS = 8;
const CANDIDATES_SHOWN = 5;

/** Whether the persona is none, or the one that the board makes up for a pane that gave none. */
export function isUnnamed({ paneId, persona }: Named): boolean {
  return persona === "" || persona === `pane-${[...paneId].slice(0, FALLBACK_ID_CHARS).join("")}`;
}

/** Names are equal in any letter case and any Unicode normal form. */
export function isSameName(a: string, b: string): boolean {
  return fold(a) === fold(b);
}

/**
 * The panes that `name` may mean: the one with that id, or else those with that persona, or else those whose id or
 * persona starts with it. Panes that have left count only if no other does. "p1" is not the start of "p10", since
 * those are two names in one series.
 */
export function panesCalled<Pane extends Named>(panes: readonly Pane[], name: string): Pane[] {
  const folded = fold(name.replace(/^@/, ""));
  const startsSo = (whole: string): boolean =>
    fold(whole).startsWith(folded) && !/^\d+$/.test(fold(whole).slice(folded.length - 1));
  const tests: Array<(pane: Pane) => boolean> = [
    ({ paneId }) => paneId === name,
    ({ paneId, persona }) => fold(persona) === folded || fold(paneId) === folded,
    ({ paneId, persona }) => startsSo(paneId) || startsSo(persona),
  ];
  const found =
    (folded ? tests : tests.slice(0, 1)).map((test) => panes.filter(test)).find((some) => some.length > 0) ??
    [];
  const present = found.filter(({ state }) => state !== "left");
  return present.length > 0 ? present : found;
}

/**
 * The fields that address a post to `name`, given the panes that it may mean. Undefined if those have different
 * personas. If there are none, the name goes in both fields, to reach a later pane with that id or persona.
 */
export function addressOf(
  name: string,
  [first, ...others]: readonly Named[],
): { readonly toPaneId: string; readonly toPersona: string } | undefined {
  if (!first) return { toPaneId: name.replace(/^@/, ""), toPersona: name.replace(/^@/, "") };
  if (others.length === 0) return { toPaneId: first.paneId, toPersona: first.persona };
  const arePeers = others.every(({ persona }) => isSameName(persona, first.persona));
  return arePeers ? { toPaneId: "", toPersona: first.persona } : undefined;
}

/** The first few of the panes that a name could mean. */
export function candidatesOf(panes: readonly Named[], label: (pane: Named) => string): string {
  const more = panes.length > CANDIDATES_SHOWN ? ` and ${panes.length - CANDIDATES_SHOWN} more` : "";
  return panes.slice(0, CANDIDATES_SHOWN).map(label).join(", ") + more;
}

function fold(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}
