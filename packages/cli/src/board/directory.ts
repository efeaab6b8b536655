import type { BoardClient, BoardPost, CallOptions } from "@postroom/client";
import { allAgents } from "@postroom/client/agent/lists";
import { candidatesOf, isSameName, isUnnamed, type Named, panesCalled } from "@postroom/client/agent/names";
import { printable, quote } from "@postroom/shared/text";

type Entry = Named & { readonly readOrdinal?: number };

/** A session's panes: what they are called, and how far they have read. */
export class Directory {
  readonly #entries = new Map<string, Entry>();

  static async load(board: BoardClient, session: string, call: CallOptions): Promise<Directory> {
    const directory = new Directory();
    await directory.refresh(board, session, call);
    return directory;
  }

  async refresh(board: BoardClient, session: string, call: CallOptions): Promise<void> {
    for (const agent of await allAgents(board, session, call)) this.add(agent);
  }

  add(entry: Entry): void {
    const known = this.#entries.get(entry.paneId);
    this.#entries.set(entry.paneId, { ...known, ...entry, persona: this.nameOf(entry) });
  }

  has(paneId: string): boolean {
    return this.#entries.has(paneId);
  }

  /** The given persona, or if there is none, the one that the pane is known by. */
  nameOf(pane: Named): string {
    return (isUnnamed(pane) && this.#entries.get(pane.paneId)?.persona) || pane.persona;
  }

  /** Whom a post is addressed to, or "" for nobody. */
  recipientOf({ toPaneId: paneId, toPersona: persona }: BoardPost): string {
    const named = { paneId, persona: this.nameOf({ paneId, persona }) };
    return isUnnamed(named) ? paneId : named.persona;
  }

  /** Whether the pane that a post is addressed to has read it, or else all that bear its persona and are here. */
  isRead({ ordinal, toPaneId, toPersona }: BoardPost): boolean {
    const hasRead = (entry: Entry | undefined): boolean => (entry?.readOrdinal ?? 0) >= ordinal;
    if (this.has(toPaneId) || !toPersona) return hasRead(this.#entries.get(toPaneId));
    const namesakes = [...this.#entries.values()].filter(({ persona }) => isSameName(persona, toPersona));
    return namesakes.some(hasRead) && namesakes.every((entry) => hasRead(entry) || entry.state === "left");
  }

  called(name: string): Named[] {
    return panesCalled([...this.#entries.values()], name);
  }

  /** The pane that `name` means, if any. Throws if it could mean several. */
  one(name: string): Named | undefined {
    const found = this.called(name);
    if (found.length <= 1) return found[0];
    throw ambiguous(name, found);
  }

  /** As `one`, and throws if there is none. */
  require(name: string): Named {
    const pane = this.one(name);
    if (pane) return pane;
    throw new Error(`no pane is called ${quote(name)}; "postroom board who" lists them`);
  }
}

export function ambiguous(name: string, found: readonly Named[]): Error {
  return new Error(`${quote(name)} could be ${printable(candidatesOf(found, labelOf))}`);
}

/** A pane by its persona, with its id if that differs. */
export function labelOf(pane: Named): string {
  return isUnnamed(pane) || pane.persona === pane.paneId ? pane.paneId : `${pane.persona} (${pane.paneId})`;
}
