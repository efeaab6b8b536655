import { limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Point } from "../storage/change-log.js";
import type { Bookmark } from "./bookmark.js";
import { Bookmarks } from "./bookmarks.js";
import { type Group, groupNotFound } from "./directory.js";
import type { FeedTools } from "./feed-tools.js";
import type { Stretch } from "./pending-rooms.js";
import { type Floor, later } from "./points.js";
import type { Progress } from "./sent-frames.js";
import { NO_WORKERS, renewed, type SlotTable, shareOf, slotsOf, slotTableKey, workersOf } from "./slots.js";

export const RENEWALS_PER_LEASE = 6;
/** A replica stops sending after this share of a lease, well before another may take its slots. */
const TRUSTED_SHARE = 2 / 3;

/** A worker, as its group sees it. */
export interface LeasedWorker {
  readonly id: string;
  /** The slots that another worker may now take. */
  readonly handedOver: number[];
  /** `owned` are the slots that it holds, and `share` is how many it is due. */
  assign(owned: readonly number[], share: number, floors: readonly Floor[]): void;
  end(error: Error): void;
}

/** One group on this replica. It renews the lease of its workers here, and deals them their slots. */
export class GroupLease implements Progress {
  readonly group: Group;
  readonly bookmarks: Bookmarks;
  readonly #tools: FeedTools;
  readonly #workers = new Set<LeasedWorker>();
  /** For each other replica, its latest renewal and when this one first saw it. */
  #seen = new Map<string, { readonly renewal: string; readonly atMs: number }>();
  /** The floors that have risen since the last renewal. */
  readonly #raised = new Map<number, Point>();
  #table = NO_WORKERS;
  #trustedUntilMs = Infinity;
  #lastRenewal: Promise<void> = Promise.resolve();
  #nextRenewal: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(tools: FeedTools, group: Group) {
    this.#tools = tools;
    this.group = group;
    this.bookmarks = new Bookmarks(tools.records, group.id);
  }

  get hasWorkers(): boolean {
    return this.#workers.size > 0;
  }

  /** On all replicas, as of the last renewal. */
  get workersInAll(): number {
    return workersOf(this.#table.leases).length;
  }

  join(worker: LeasedWorker): void {
    this.#workers.add(worker);
    this.#timer ??= setInterval(
      () => void this.renew(),
      this.#tools.conf.group_lease_ms / RENEWALS_PER_LEASE,
    );
    void this.renew();
  }

  leave(worker: LeasedWorker): Promise<void> {
    this.#workers.delete(worker);
    if (this.#workers.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    return this.renew();
  }

  /** Throws if another replica may have taken the slots. */
  requireTrusted(): void {
    if (performance.now() > this.#trustedUntilMs)
      throw new Refusal("STORE_UNAVAILABLE", "this replica could not renew its lease of the group in time");
  }

  async save(bookmarks: ReadonlyMap<string, Bookmark>): Promise<void> {
    await this.bookmarks.save(bookmarks);
    // If the group was deleted meanwhile, a renewal removes the records just written. With workers here, one is due
    // anyway.
    if (this.#workers.size === 0) await this.renew();
  }

  /**
   * The next renewal stores the floors. It runs at once if there is no worker to cause one, or if a slot has no
   * stored floor yet, since the next worker would then scan every room.
   */
  async raise({ slots, through }: Stretch): Promise<void> {
    for (const slot of slots) this.#raised.set(slot, later(this.#raised.get(slot) ?? null, through));
    if (this.#workers.size === 0 || slots.some((slot) => this.#table.floors[slot] === null))
      await this.renew();
  }

  /** Runs a renewal that starts after this call. Callers that wait together share one. Never rejects. */
  renew(): Promise<void> {
    this.#nextRenewal ??= this.#lastRenewal.then(() => {
      this.#nextRenewal = undefined;
      return this.#renewNow();
    });
    this.#lastRenewal = this.#nextRenewal;
    return this.#nextRenewal;
  }

  async #renewNow(): Promise<void> {
    const { directory, records, conf } = this.#tools;
    const [workers, floors, startedMs] = [[...this.#workers], new Map(this.#raised), performance.now()];
    try {
      const before = await this.#store(workers, floors);
      if (!(await directory.list()).some(({ id }) => id === this.group.id)) {
        for (const worker of this.#workers) worker.end(groupNotFound(this.group.name));
        return await records.removeAll(`group/${this.group.id}/`);
      }
      for (const [slot, point] of floors) if (this.#raised.get(slot) === point) this.#raised.delete(slot);
      if (conf.store !== "embedded") this.#trustedUntilMs = startedMs + conf.group_lease_ms * TRUSTED_SHARE;
      for (const worker of workers) this.#assign(worker, before);
    } catch (error) {
      // The workers that have slots go on for as long as the lease can be trusted.
      const trusted = performance.now() <= this.#trustedUntilMs;
      for (const worker of workers)
        if (!trusted || !this.#table.owners.includes(worker.id)) worker.end(error as Error);
    }
  }

  /** Gives the table as it was before. */
  async #store(workers: readonly LeasedWorker[], floors: ReadonlyMap<number, Point>): Promise<SlotTable> {
    const { records, replica, conf } = this.#tools;
    const own = { replica, floors, workers: new Map(workers.map(({ id, handedOver }) => [id, handedOver])) };
    let first: SlotTable | undefined;
    const value = await records.update<SlotTable>(slotTableKey(this.group.id), (table = NO_WORKERS) => {
      first ??= table;
      const others = { nowMs: Date.now(), workersMax: conf.group_workers_max, lapsed: this.#lapsedIn(table) };
      const next = renewed(table, { ...own, ...others });
      const changed = dealOf(next) !== dealOf(table) || String(next.floors) !== String(table.floors);
      // With no other replica to convince, a lease needs no write of its own.
      return changed || (conf.store !== "embedded" && workers.length > 0) ? next : undefined;
    });
    this.#table = value ?? NO_WORKERS;
    return first ?? NO_WORKERS;
  }

  /** Without other replicas, any other lease is from an earlier run. */
  #lapsedIn({ leases }: SlotTable): string[] {
    const { conf } = this.#tools;
    const nowMs = performance.now();
    this.#seen = new Map(
      Object.entries(leases).map(([replica, { renewals, renewedMs }]) => {
        const renewal = `${renewals} ${renewedMs}`;
        const seen = this.#seen.get(replica);
        return [replica, seen?.renewal === renewal ? seen : { renewal, atMs: nowMs }];
      }),
    );
    return [...this.#seen]
      .filter(([, { atMs }]) => conf.store === "embedded" || nowMs - atMs > conf.group_lease_ms)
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
