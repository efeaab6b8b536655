import { limitReached, Refusal } from "@postroom/shared/refusal";
import { compareText, quote } from "@postroom/shared/text";
import { type ChatConf, GROUPS_CEILING } from "../../conf.js";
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
  /** An import keeps that of its export. */
  readonly createdMs: number;
  /** Absent if a release that did not keep it made the group. */
  readonly fromNow?: boolean;
  /** Of a group that came by an import: when it did, and when it was exported. */
  readonly importedMs?: number;
  readonly exportedMs?: number;
  /** The id of the group whose place it took in a restore. */
  readonly replaces?: string;
}

export type NewGroup = Omit<Group, "id">;

interface Listing {
  /** By name. */
  readonly groups: readonly Group[];
  /** The ids that have records but no group, each with the time after which its records are to be removed. */
  readonly unlisted: Readonly<Record<string, number>>;
  /** The names of the latest groups_max that were deleted, so that a worker can tell that from a lost store. */
  readonly deleted?: readonly string[];
}

const EMPTY: Listing = { groups: [], unlisted: {} };

/** The list of groups, as one record. A group appears and goes with one write, however many records it has. */
export class GroupList {
  readonly #records: Records;
  readonly #conf: ChatConf;

  constructor(records: Records, conf: ChatConf) {
    this.#records = records;
    this.#conf = conf;
  }

  async list(): Promise<readonly Group[]> {
    return (await this.#read()).groups;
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

  async notFound(group: string): Promise<Refusal> {
    const { deleted } = await this.#read();
    if (deleted?.includes(group))
      return new Refusal("GROUP_NOT_FOUND", `the group ${quote(group)} was deleted`, {
        group,
        deleted: "true",
      });
    const problem = `there is no group ${quote(group)}; a restore brings it back, or a first Consume creates it`;
    return new Refusal("GROUP_NOT_FOUND", problem, { group });
  }

  /** What ends the calls of a group that is no longer listed. */
  async whyGone({ id, name }: Group): Promise<Refusal> {
    if ((await this.find(name))?.replaces !== id) return this.notFound(name);
    return new Refusal("STORE_UNAVAILABLE", `the group ${quote(name)} has been restored; call again`);
  }

  /**
   * Adds a group, once `fill` has written the records that it is to start with. If the name is taken by then, by any
   * group but the one that it replaces, the result is that group and `created` is false. A group that is `restoring`
   * may pass groups_max, which can have been lowered since its backup.
   */
  async create(
    given: NewGroup,
    fill?: (id: string) => Promise<void>,
    restoring = false,
  ): Promise<{ group: Group; created: boolean }> {
    const own = { ...given, id: newId() };
    const limit = restoring ? GROUPS_CEILING : this.#conf.groups_max;
    try {
      if (fill) {
        await this.#change((listing) => withFilling(listing, own, limit));
        await fill(own.id);
      }
      const { groups } = await this.#change((listing) => withGroup(listing, own, fill !== undefined, limit));
      const group = groups.find(({ name }) => name === own.name) ?? own;
      return { group, created: group.id === own.id };
    } finally {
      await this.#tidy(own.id);
    }
  }

  async remove({ id, name }: Group): Promise<void> {
    await this.#change(({ groups, unlisted, deleted = [] }) => ({
      groups: groups.filter((group) => group.id !== id),
      unlisted: { ...unlisted, [id]: 0 },
      deleted: [...deleted.filter((other) => other !== name), name].slice(-this.#conf.groups_max),
    }));
    await this.#tidy(id);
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

  async #read(): Promise<Listing> {
    return (await this.#records.read<Listing>(KEY)) ?? EMPTY;
  }

  async #change(change: (listing: Listing) => Listing | undefined): Promise<Listing> {
    return (await this.#records.update<Listing>(KEY, (value) => change(value ?? EMPTY))) ?? EMPTY;
  }
}

function withFilling(listing: Listing, { id, replaces }: Group, limit: number): Listing {
  const others = listing.groups.filter((group) => group.id !== replaces);
  checkGroupCount(Math.max(others.length, Object.keys(without(listing.unlisted, id)).length), limit);
  return { ...listing, unlisted: { ...listing.unlisted, [id]: Date.now() + FILLING_MS_MAX } };
}

function withGroup(listing: Listing, own: Group, filled: boolean, limit: number): Listing | undefined {
  const others = listing.groups.filter(({ id }) => id !== own.replaces);
  if (others.some(({ name }) => name === own.name)) return undefined;
  if (filled && !listing.unlisted[own.id])
    throw new Refusal("STORE_UNAVAILABLE", "making the group took too long");
  checkGroupCount(others.length, limit);
  return {
    ...listing,
    groups: [...others, own].sort((a, b) => compareText(a.name, b.name)),
    unlisted: { ...without(listing.unlisted, own.id), ...(own.replaces && { [own.replaces]: 0 }) },
  };
}

function checkGroupCount(count: number, limit: number): void {
  if (count >= limit) throw limitReached("groups_max", limit, "there are too many groups");
}

function without(unlisted: Listing["unlisted"], id: string): Listing["unlisted"] {
  return Object.fromEntries(Object.entries(unlisted).filter(([other]) => other !== id));
}
