import { printable, quote } from "@postroom/shared/text";
import type { Agent, BoardPost } from "../board/types.js";
import { allAgents, type OnBoard } from "./lists.js";
import { candidatesOf, isSameName, isUnnamed, type Named, namedIn, panesCalled } from "./names.js";
import { summaryOf } from "./quoting.js";

type Entry = Named & Partial<Agent>;

const NAME_CHARS_MAX = 60;

/** A session's panes: what they are called, how far they have read, and which of their questions are open. */
export class Directory {
  readonly #entries = new Map<string, Entry>();
  /** The board's clock at the last refresh. */
  nowMs = Date.now();
  #openOrdinals = new Set<number>();

  static async load(place: OnBoard): Promise<Directory> {
    const directory = new Directory();
    await directory.refresh(place);
    return directory;
  }

  async refresh(place: OnBoard): Promise<void> {
    const agents = await allAgents(place);
    for (const agent of agents) this.add(agent);
    this.nowMs = agents[0]?.nowMs ?? Date.now();
    this.#openOrdinals = new Set(agents.flatMap(({ questionOrdinals }) => questionOrdinals));
  }

  add(entry: Entry): void {
    const known = this.#entries.get(entry.paneId);
    this.#entries.set(entry.paneId, { ...known, ...entry, persona: this.nameOf(entry) });
  }

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  get(paneId: string): Entry | undefined {
    return this.#entries.get(paneId);
  }

  get hasOpenQuestions(): boolean {
    return this.#openOrdinals.size > 0;
  }

  /** Whether a post was an open question at the last refresh. */
  isOpen(ordinal: number): boolean {
    return this.#openOrdinals.has(ordinal);
  }

  has(paneId: string): boolean {
    return this.#entries.has(paneId);
  }

  /** The given persona, or if there is none, the one that the pane is known by. */
  nameOf(pane: Named): string {
    return (isUnnamed(pane) && this.#entries.get(pane.paneId)?.persona) || pane.persona;
  }

  /** Whom a post is addressed to, with commas between, or "" for nobody. */
  recipientsOf(post: BoardPost): string {
    const names = namedIn(post).map((pane) => {
      const named = { ...pane, persona: this.nameOf(pane) };
      return isUnnamed(named) ? pane.paneId : named.persona;
    });
    return names.join(", ");
  }

  /** Whether each pane that a post is addressed to has read it, and for a persona all that bear it and are here. */
  isRead(post: BoardPost): boolean {
    const hasRead = (entry: Entry | undefined): boolean => (entry?.readOrdinal ?? 0) >= post.ordinal;
    return namedIn(post).every(({ paneId, persona }) => {
      if (this.has(paneId) || !persona) return hasRead(this.get(paneId));
      const namesakes = this.entries.filter((entry) => isSameName(entry.persona, persona));
      return namesakes.some(hasRead) && namesakes.every((entry) => hasRead(entry) || entry.state === "left");
    });
  }

  called(name: string): Named[] {
    return panesCalled(this.entries, name);
  }

  /** The pane that `name` means, if any. Throws if it could mean several. */
  one(name: string): Named | undefined {
    const found = this.called(name);
    if (found.length <= 1) return found[0];
    throw new Error(`${quote(name)} could be ${printable(candidatesOf(found, labelOf))}`);
  }

  /** As `one`, and throws if there is none. */
  require(name: string): Named {
    const pane = this.one(name);
    if (pane) return pane;
    throw new Error(`no pane is called ${quote(name)}; "postroom board who" lists them`);
  }
}

export function isForHuman(post: BoardPost): boolean {
  return namedIn(post).some(({ paneId, persona }) => isSameName(paneId || persona, "human"));
}

/** A pane by its persona alone, cut short. */
export function nameOf(pane: Named): string {
  return summaryOf(isUnnamed(pane) ? pane.paneId : pane.persona, NAME_CHARS_MAX);
}

/** A pane by its persona, with its id if that differs. */
export function labelOf(pane: Named): string {
  if (pane.paneId === "") return pane.persona;
  return isUnnamed(pane) || pane.persona === pane.paneId ? pane.paneId : `${pane.persona} (${pane.paneId})`;
}
