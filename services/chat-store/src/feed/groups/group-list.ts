import { limitReached, Refusal } from "@postroom/shared/refusal";
import { compareText, quote } from "@postroom/shared/text";
import type { ChatConf } from "../../conf.js";
import type { Records } from "../../write/records.js";
import { newId } from "../ids.js";

const KEY = "groups";
/** A group that has been filling for this long was left by a replica that died. */
const FILLING_MS_MAX = 6 * 60 * 60 * 1000;

export interface Group {
  /** The first word of the keys of its records. A later group of the same name has another. */
  readonly id: string;
  readonly name: string;
  readonly prefix: string;
  readonly createdMs: number;
}

interface Listing {
  /** By name. */
  readonly groups: readonly Group[];
  /** The ids that have records but no group, each with the time after which its records are to be removed. */
  readonly unlisted: Readonly<Record<string, number>>;
}

const EMPTY: Listing = { groups: [], unlisted: {} };

export function groupNotFound(group: string): Refusal {
  return new Refusal("GROUP_NOT_FOUND", `there is no group ${quote(group)}; Consume creates one`, { group });
}

/** The list of groups, as one record. A group appears and goes with one write, however many records it has. */
export class GroupList {
  readonly #records: Records;
  readonly #conf: ChatConf;

  constructor(records: Records, conf: ChatConf) {
    this.#records = records;
    this.#conf = conf;
  }

  async list(): Promise<readonly Group[]> {
    return ((await this.#records.read<Listing>(KEY)) ?? EMPTY).groups;
  }

  /** False once the group has been deleted. Whoever wrote its records meanwhile must then call `clear`. */
  async has({ id }: Group): Promise<boolean> {
    return (await this.list()).some((group) => group.id === id);
  }

  clear(id: string): Promise<void> {
    return this.#records.removeAll(`group/${id}/`);
  }

  async find(name: string): Promise<Group | undefined> {
    return (await this.list()).find((group) => group.name === name);
  }

  /**
   * Adds a group, once `fill` has written the records that it is to start with. If the name is taken by then,
   * the result is the group that took it, and `created` is false.
   */
  async create(
    name: string,
    prefix: string,
    fill?: (id: string) => Promise<void>,
  ): Promise<{ group: Group; created: boolean }> {
    const own = { id: newId(), name, prefix, createdMs: Date.now() };
    try {
      if (fill) {
        await this.#change((listing) => this.#withFilling(listing, own));
        await fill(own.id);
      }
      const { groups } = await this.#change((listing) => this.#withGroup(listing, own, fill !== undefined));
      const group = groups.find((found) => found.name === name) ?? own;
      return { group, created: group.id === own.id };
    } finally {
      await this.#tidy(own.id);
    }
  }

  async remove({ id }: Group): Promise<void> {
    await this.#change(({ groups, unlisted }) => ({
      groups: groups.filter((group) => group.id !== id),
      unlisted: { ...unlisted, [id]: 0 },
    }));
    await this.#tidy(id);
  }

  #withFilling(listing: Listing, { id, createdMs }: Group): Listing {
    this.#checkGroupCount(Math.max(listing.groups.length, Object.keys(without(listing.unlisted, id)).length));
    return { ...listing, unlisted: { ...listing.unlisted, [id]: createdMs + FILLING_MS_MAX } };
  }

  #withGroup({ groups, unlisted }: Listing, own: Group, filled: boolean): Listing | undefined {
    if (groups.some(({ name }) => name === own.name)) return undefined;
    if (filled && !unlisted[own.id]) throw new Refusal("STORE_UNAVAILABLE", "making the group took too long");
    this.#checkGroupCount(groups.length);
    return {
      groups: [...groups, own].sort((a, b) => compareText(a.name, b.name)),
      unlisted: without(unlisted, own.id),
    };
  }

  #checkGroupCount(count: number): void {
    const limit = this.#conf.groups_max;
    if (count >= limit) throw limitReached("groups_max", limit, "there are too many groups");
  }

  /** Removes the records of `doneId` unless it is listed, and of any id that is overdue. A later call finishes a failure. */
  async #tidy(doneId: string): Promise<void> {
    const dueIn = ({ unlisted }: Listing): string[] =>
      Object.keys(unlisted).filter((id) => id === doneId || (unlisted[id] ?? 0) < Date.now());
    try {
      // The time 0 keeps an id from becoming a group while its records go.
      const { unlisted } = await this.#change((listing) => {
        const due = dueIn(listing).filter((id) => listing.unlisted[id] !== 0);
        const marked = Object.fromEntries(due.map((id) => [id, 0]));
        return due.length > 0 ? { ...listing, unlisted: { ...listing.unlisted, ...marked } } : undefined;
      });
      for (const id of Object.keys(unlisted).filter((found) => unlisted[found] === 0)) {
        await this.clear(id);
        await this.#change((listing) => ({ ...listing, unlisted: without(listing.unlisted, id) }));
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  async #change(change: (listing: Listing) => Listing | undefined): Promise<Listing> {
    return (await this.#records.update<Listing>(KEY, (value) => change(value ?? EMPTY))) ?? EMPTY;
  }
}

function without(unlisted: Listing["unlisted"], id: string): Listing["unlisted"] {
  return Object.fromEntries(Object.entries(unlisted).filter(([other]) => other !== id));
}
