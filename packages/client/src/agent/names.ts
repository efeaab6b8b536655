/** A pane, and the name that it goes by. */
export interface Named {
  readonly paneId: string;
  readonly persona: string;
  readonly state?: string;
  readonly died?: boolean;
}

/** The fields of a post that say whom it is for. */
export interface Address {
  readonly toPaneId: string;
  readonly toPersona: string;
  readonly toPaneIds: string[];
}

/** What a post's `to` comes to. */
export type Addressing =
  | {
      readonly address: Address;
      /** The panes that it names. Those of `human` and `all` are not among them. */
      readonly panes: readonly Named[];
      /** One for each name that nobody has. */
      readonly warnings: readonly string[];
    }
  | { readonly refusal: string };

export interface AddressingOptions {
  /** Writes a pane, or a name that was given, so that it is safe where the message goes. */
  readonly label: (pane: Named) => string;
  /** The sender. No name means it, so "shop" among two of that folder is the other one. */
  readonly senderId?: string;
  /** A name that nobody has is kept for a later pane, with a warning. Otherwise it is refused. */
  readonly keepsUnknown?: boolean;
}

const FALLBACK_ID_CHARS = 8;
const CANDIDATES_SHOWN = 10;
const GROUPS = new Map([
  ["human", "human"],
  ["all", "all"],
  ["everyone", "all"],
  ["*", "all"],
]);

/** Whether the persona is none, or the one that the board makes up for a pane that gave none. */
export function isUnnamed({ paneId, persona }: Named): boolean {
  return persona === "" || persona === `pane-${[...paneId].slice(0, FALLBACK_ID_CHARS).join("")}`;
}

/** Whether the board itself wrote a post, to tell a pane of its tasks or claims. Nobody reads a reply to it. */
export function isTheBoard({ paneId, persona }: Named): boolean {
  return paneId === "" && persona === "postroom";
}

/** For a pane whose state is "left". */
export function departureOf({ died }: Named): string {
  return died ? "has died" : "has left";
}

/** Names are equal in any letter case and any Unicode normal form. */
export function isSameName(a: string, b: string): boolean {
  return foldedName(a) === foldedName(b);
}

/**
 * The panes that `name` may mean: the one with that id, or else those with that persona, or else those whose id or
 * persona starts with it. Panes that have left count only if no other does. "p1" is not the start of "p10", since
 * those are two names in one series.
 */
export function panesCalled<Pane extends Named>(panes: readonly Pane[], name: string): Pane[] {
  const folded = foldedName(name.replace(/^@/, ""));
  const startsSo = (whole: string): boolean =>
    foldedName(whole).startsWith(folded) && !/^\d+$/.test(foldedName(whole).slice(folded.length - 1));
  const tests: Array<(pane: Pane) => boolean> = [
    ({ paneId }) => paneId === name,
    ({ paneId, persona }) => foldedName(persona) === folded || foldedName(paneId) === folded,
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

/**
 * Whom `to` means among `everyone`, or why it cannot be sent. It holds names, `human` or `all`, in a list or with
 * commas between. Refusals and warnings have no full stop.
 */
export function addressingOf(
  to: string | readonly string[],
  everyone: readonly Named[],
  { label, senderId, keepsUnknown = false }: AddressingOptions,
): Addressing {
  const others = everyone.filter(({ paneId }) => paneId !== senderId);
  const present = others.filter(({ state }) => state !== "left");
  const existing = `The names are ${present.length > 0 ? `${candidatesOf(present, label)}, ` : ""}human and all`;
  const names = namesIn(to, everyone);
  if (names.length === 0) return { refusal: `No name is given. ${existing}` };

  const addresses: Array<Omit<Address, "toPaneIds">> = [];
  const paneIds = new Set<string>();
  const panes = new Set<Named>();
  const warnings: string[] = [];
  for (const name of names) {
    const group = groupCalled(name);
    const found = group ? [] : panesCalled(others, name);
    const address = group ? { toPaneId: "", toPersona: group } : addressOf(name, found);
    const given = label({ paneId: name, persona: name });
    const isSender = name === senderId || (!found[0] && panesCalled(everyone, name).length > 0);
    if (!group && isSender) return { refusal: `${given} is you. ${existing}` };
    if (found[0]?.state === "left") return { refusal: `${given} ${departureOf(found[0])}. ${existing}` };
    if (!address) return { refusal: `${given} could be ${candidatesOf(found, label)}` };
    if (!group && !found[0]) {
      if (!keepsUnknown) return { refusal: `Nobody is called ${given}. ${existing}` };
      warnings.push(`Nobody is called ${given} now, so the post waits for a pane of that name. ${existing}`);
    }
    addresses.push(address);
    for (const pane of found) panes.add(pane);
    for (const paneId of found[0] ? found.map((pane) => pane.paneId) : [address.toPersona])
      paneIds.add(paneId);
  }
  const address =
    addresses[0] && addresses.length === 1
      ? { ...addresses[0], toPaneIds: [] }
      : { toPaneId: "", toPersona: "", toPaneIds: [...paneIds] };
  return { address, panes: [...panes], warnings };
}

/** Those whom an address names. Each has an empty id or persona if the address does not give it. */
export function namedIn({ toPaneId = "", toPersona = "", toPaneIds = [] }: Partial<Address>): Named[] {
  const first = toPaneId || toPersona ? [{ paneId: toPaneId, persona: toPersona }] : [];
  return [...first, ...toPaneIds.map((paneId) => ({ paneId, persona: "" }))];
}

/** "human" or "all", if the name stands for one of them. */
export function groupCalled(name: string): string | undefined {
  return GROUPS.get(foldedName(name.replace(/^@/, "")));
}

/** A pane's own name is taken whole, even if it has a comma. */
function namesIn(to: string | readonly string[], panes: readonly Named[]): string[] {
  const isWhole = (text: string): boolean =>
    panes.some(({ paneId, persona }) => paneId === text || isSameName(persona, text));
  const names = [to]
    .flat()
    .flatMap((text) => (isWhole(text) ? text : text.split(",").map((name) => name.trim())));
  return [...new Set(names)].filter((name) => name !== "" && name !== "@");
}

/** The first few of the panes that a name could mean. */
export function candidatesOf(panes: readonly Named[], label: (pane: Named) => string): string {
  const more = panes.length > CANDIDATES_SHOWN ? ` and ${panes.length - CANDIDATES_SHOWN} more` : "";
  return panes.slice(0, CANDIDATES_SHOWN).map(label).join(", ") + more;
}

/** The same for all the names that `isSameName` takes for one. */
export function foldedName(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}
