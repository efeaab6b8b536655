import { limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { sharedRuns } from "../../storage/batcher.js";
import type { FeedTools } from "../feed-tools.js";
import type { Group } from "../groups/group-list.js";
import {
  type Floor,
  NO_WORKERS,
  type RaisedFloor,
  raised,
  renewed,
  type SlotTable,
  shareOf,
  slotsOf,
  slotTableKey,
  workersOf,
} from "./slots.js";

export const RENEWALS_PER_LEASE = 6;
/** Replicas learn of each other's workers and commits only by reading, at least this often. */
const POLL_MS = 250;
/** A replica stops sending after this share of a lease, well before another may take its slots. */
const TRUSTED_SHARE = 2 / 3;

/** A worker, as its group sees it. */
export interface LeasedWorker {
  readonly id: string;
  /** The slots that another worker may now take. */
  readonly handedOver: number[];
  /** Finds out what has been committed on other replicas. */
  readCommits(): Promise<void>;
  /** `owned` are the slots that it holds, and `share` is how many it is due. */
  assign(owned: readonly number[], share: number, floors: readonly Floor[]): void;
  end(error: Error): void;
}

/** One group on this replica. It renews the lease of its workers here, and deals them their slots. */
export class GroupLease {
  readonly group: Group;
  readonly #tools: Omit<FeedTools, "era">;
  readonly #workers = new Set<LeasedWorker>();
  readonly #polls = sharedRuns(() => this.#poll());
  /** For each other replica, its latest renewal and when this one first saw it. */
  #seen = new Map<string, { readonly renewal: string; readonly atMs: number }>();
  /** The floors that the workers here have raised, and the era that they are of. */
  #floors = NO_WORKERS.floors;
  #floorsEra: FeedTools["era"] | undefined;
  #table = NO_WORKERS;
  #renewalDueMs = 0;
  #trustedUntilMs = Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(tools: Omit<FeedTools, "era">, group: Group) {
    this.#tools = tools;
    this.group = group;
  }

  /** On all replicas, as of the last poll. */
  get workersInAll(): number {
    return workersOf(this.#table.leases).length;
  }

  join(worker: LeasedWorker): void {
    this.#workers.add(worker);
    this.#timer ??= setInterval(() => void this.poll(), this.#pollMs);
    void this.poll();
  }

  leave(worker: LeasedWorker): Promise<void> {
    this.#workers.delete(worker);
    if (this.#workers.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    return this.poll();
  }

  /** Throws if another replica may have taken the slots. */
  requireTrusted(): void {
    if (performance.now() > this.#trustedUntilMs)
      throw new Refusal("STORE_UNAVAILABLE", "this replica could not renew its lease of the group in time");
  }

  /** The next renewal stores it. That is at once if a slot has no floor yet, as the next worker would read every room. */
  raise(floor: RaisedFloor, era: FeedTools["era"]): void {
    if (era !== this.#tools.hub.era) return;
    this.#floors = raised(this.#currentFloors, floor);
    this.#floorsEra = era;
    if (this.#renewalDueMs === 0 || floor.slots.every((slot) => this.#table.floors[slot] !== null)) return;
    this.#renewalDueMs = 0;
    void this.poll();
  }

  /** Runs a poll that starts after this call. Callers that wait together share one. Never rejects. */
  poll(): Promise<void> {
    return this.#polls.add();
  }

  get #pollMs(): number {
    return Math.min(POLL_MS, this.#tools.conf.group_lease_ms / RENEWALS_PER_LEASE);
  }

  get #currentFloors(): readonly Floor[] {
    return this.#floorsEra === this.#tools.hub.era ? this.#floors : NO_WORKERS.floors;
  }

  async #poll(): Promise<void> {
    const { groups } = this.#tools;
    const workers = [...this.#workers];
    try {
      await Promise.all(workers.map((worker) => worker.readCommits()));
      const before = await this.#renew(workers);
      if (await groups.has(this.group)) {
        for (const worker of workers) this.#assign(worker, before);
      } else {
        const refusal = await groups.whyGone(this.group);
        for (const worker of this.#workers) worker.end(refusal);
        await groups.clear(this.group.id);
      }
    } catch (error) {
      // The workers that have slots go on for as long as the lease can be trusted.
      const trusted = performance.now() <= this.#trustedUntilMs;
      for (const worker of workers)
        if (!trusted || !this.#table.owners.includes(worker.id)) worker.end(error as Error);
    }
  }

  /** Writes the table if its workers or owners change, or if a renewal is due. Gives the table as it was before. */
  async #renew(workers: readonly LeasedWorker[]): Promise<SlotTable> {
    const { records, replica, conf, storage } = this.#tools;
    const startedMs = performance.now();
    const due = startedMs >= this.#renewalDueMs || workers.length === 0;
    const own = { replica, workers: new Map(workers.map(({ id, handedOver }) => [id, handedOver])) };
    let before: SlotTable | undefined;
    let writes = false;
    const value = await records.update<SlotTable>(slotTableKey(this.group.id), (table = NO_WORKERS) => {
      before ??= table;
      const others = { nowMs: Date.now(), workersMax: conf.group_workers_max, lapsed: this.#lapsedIn(table) };
      const next = renewed(table, { ...own, ...others, floors: this.#currentFloors });
      // With no other replica to convince, a lease needs no write of its own.
      const matters =
        String(next.floors) !== String(table.floors) || (!storage.exclusive && workers.length > 0);
      writes = dealOf(next) !== dealOf(table) || (due && matters);
      return writes ? next : undefined;
    });
    this.#table = value ?? NO_WORKERS;
    if (writes) {
      this.#renewalDueMs = startedMs + conf.group_lease_ms / RENEWALS_PER_LEASE - this.#pollMs / 2;
      if (!storage.exclusive) this.#trustedUntilMs = startedMs + conf.group_lease_ms * TRUSTED_SHARE;
    }
    return before ?? NO_WORKERS;
  }

  #lapsedIn({ leases }: SlotTable): string[] {
    const { conf, storage } = this.#tools;
    const nowMs = performance.now();
    this.#seen = new Map(
      Object.entries(leases).map(([replica, { renewals, renewedMs }]) => {
        const renewal = `${renewals} ${renewedMs}`;
        const seen = this.#seen.get(replica);
        return [replica, seen?.renewal === renewal ? seen : { renewal, atMs: nowMs }];
      }),
    );
    return [...this.#seen]
      .filter(([, { atMs }]) => storage.exclusive || nowMs - atMs > conf.group_lease_ms)
      .map(([id]) => id);
  }

  #assign(worker: LeasedWorker, before: SlotTable): void {
    const { leases, owners, floors } = this.#table;
    if (!workersOf(leases).includes(worker.id)) {
      const problem = `the group ${quote(this.group.name)} has too many workers`;
      worker.end(limitReached("group_workers_max", this.#tools.conf.group_workers_max, problem));
      return;
    }
    // Its lease had lapsed, so another worker may have had its rooms meanwhile.
    if (!workersOf(before.leases).includes(worker.id)) worker.assign([], 0, floors);
    worker.assign(slotsOf(worker.id, owners), shareOf(worker.id, leases), floors);
  }
}

/** Differs between two tables whose workers or owners do. */
function dealOf({ leases, owners }: SlotTable): string {
  return `${workersOf(leases).sort()} ${owners}`;
}
