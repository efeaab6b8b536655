import { Refusal } from "@postroom/shared/refusal";
import type { Era } from "../../delivery/era.js";
import type { Records } from "../../write/records.js";
import type { Group } from "./group-list.js";

export function groupLostHistory({ name }: Group): Refusal {
  const detail =
    "the store has lost its newest commits, and the group may have been sent some of them. The group has gone " +
    "back with the store, so later frames can give the same seqs to other messages";
  return new Refusal("HISTORY_CHANGED", detail, { group: name });
}

/**
 * Tells groups that history has gone back. The outage before that usually ends their workers, so the notice is
 * stored, and goes to the first worker that finds it, on any replica.
 */
export class LostHistoryNotices {
  readonly #records: Records;
  /** The ids of the groups that this replica has sent frames to, and that have not been told since. */
  readonly #served = new WeakMap<Era, Set<string>>();
  readonly #unstored = new Set<string>();

  constructor(records: Records) {
    this.#records = records;
  }

  /** Call it as a worker that was sent frames ends. `isTold` says whether a running worker answers for its group. */
  served(era: Era, groupId: string, isTold: (groupId: string) => boolean): void {
    const known = this.#served.get(era);
    if (known) return void known.add(groupId);
    const served = new Set([groupId]);
    this.#served.set(era, served);
    era.onEnd.add((certain) => {
      for (const id of served) if (certain && !isTold(id)) this.#unstored.add(id);
      this.#storeAll().catch(() => {});
    });
  }

  forget(era: Era, groupId: string): void {
    this.#served.get(era)?.delete(groupId);
  }

  /** Throws the group's notice, if it has one, and removes it. */
  async check(group: Group): Promise<void> {
    await this.#storeAll();
    let found = false;
    await this.#records.update<true>(keyOf(group.id), (notice) => {
      found = notice === true;
      return found ? null : undefined;
    });
    if (found) throw groupLostHistory(group);
  }

  async #storeAll(): Promise<void> {
    for (const id of this.#unstored) {
      await this.#records.update(keyOf(id), () => true);
      this.#unstored.delete(id);
    }
  }
}

function keyOf(groupId: string): string {
  return `group/${groupId}/lost`;
}
