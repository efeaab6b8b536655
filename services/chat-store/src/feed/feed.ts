import { setTimeout as delay } from "node:timers/promises";
import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import { isRefusal, limitReached } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import type { Hub } from "../delivery/hub.js";
import type { RoomState } from "../rules/room-state.js";
import { sharedRuns } from "../storage/batcher.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Records } from "../write/records.js";
import type { FeedTools } from "./feed-tools.js";
import { type Group, GroupList } from "./groups/group-list.js";
import { GroupMetrics } from "./groups/group-metrics.js";
import { LostHistoryNotices } from "./groups/lost-history.js";
import { releaseNames } from "./groups/release-names.js";
import { newId } from "./ids.js";
import { GroupLease } from "./leases/group-lease.js";
import { liveWorkers, readSlots } from "./leases/slot-record.js";
import { type PositionCommit, PositionCommits } from "./positions/commit.js";
import { SAVE_MS } from "./positions/sent-frames.js";
import { WorkerRecords } from "./positions/worker-records.js";
import { type Outlet, Worker } from "./workers/worker.js";

/** How long a commit waits for a live worker's replica to store the frames. */
const FRAMES_WAIT_MS = 3000;
const SWEEPS_PER_KEEP = 4;
const SWEEP_MS_MIN = 1000;

/** Runs this replica's workers, and commits the positions of any replica's. */
export class Feed {
  readonly groups: GroupList;
  readonly #shared: Omit<FeedTools, "era">;
  readonly #log: Host["log"];
  readonly #metrics: GroupMetrics;
  readonly #workers = new Map<string, Worker>();
  readonly #commits = new PositionCommits();
  readonly #notices: LostHistoryNotices;
  /** Each item is the group to sweep, or undefined for all. */
  readonly #sweeps = sharedRuns<Group | undefined>((groups) => this.#sweep(groups));
  readonly #sweepTimer: NodeJS.Timeout;
  #lastSweep: Promise<void> | undefined;

  constructor(storage: ChatStorage, records: Records, hub: Hub, conf: ChatConf, host: Host) {
    this.groups = new GroupList(records, conf);
    this.#shared = { conf, storage, hub, records, groups: this.groups, replica: newId() };
    this.#log = host.log;
    this.#notices = new LostHistoryNotices(records);
    this.#metrics = new GroupMetrics(() => this.toolsForCall(), host);
    const sweepMs = Math.max(SWEEP_MS_MIN, conf.position_keep_ms / SWEEPS_PER_KEEP);
    this.#sweepTimer = setInterval(() => this.#sweepSoon(), sweepMs).unref();
    const help = "Frames that this replica's workers have not committed, of uncommitted_frames_max.";
    sampledGauge(host.metrics, "postroom_chat_uncommitted_frames", help, () => this.#uncommitted());
  }

  /** Take them before a call's first read, so that all that it reads is of the era that it runs in. */
  toolsForCall(): FeedTools {
    return { ...this.#shared, era: this.#shared.hub.era };
  }

  /** Runs a worker until its call ends. `created` says that this call has created the group. */
  async consume(tools: FeedTools, group: Group, created: boolean, outlet: Outlet): Promise<never> {
    if (!created) await this.#notices.check(group);
    const lease = this.#leaseOf(group) ?? new GroupLease(this.#shared, group);
    const worker = new Worker(tools, lease, outlet, created);
    this.#workers.set(worker.id, worker);
    // Another replica may store a notice after this call has begun.
    const checkNotices = (): Promise<void> =>
      this.#notices.check(group).catch((error: unknown) => {
        if (isRefusal(error, "HISTORY_CHANGED")) worker.end(error);
      });
    const checks = setInterval(checkNotices, tools.conf.group_lease_ms);
    try {
      return await worker.run(() => this.#limitUncommitted());
    } finally {
      clearInterval(checks);
      this.#workers.delete(worker.id);
      if (!worker.sent.isEmpty) this.#notices.served(tools.era, group.id, (id) => this.#hasServedWorker(id));
      this.#sweepSoon(group);
    }
  }

  /** False if the position has expired. */
  async commit(group: Group, commit: PositionCommit): Promise<boolean> {
    const tools = this.toolsForCall();
    const worker = this.#workers.get(commit.worker);
    await worker?.sent.saveThrough(commit.frame);
    const deadlineMs = performance.now() + FRAMES_WAIT_MS;
    for (let mayCome = true; ; ) {
      const record = await this.#commits.store(tools, group, commit);
      if (record) worker?.noteCommits(record);
      if (record && commit.passOver) this.#log.warn({ group: group.name }, "a worker passed a message over");
      if (record || !mayCome) return record !== undefined;
      // A worker stores its frames before it leaves, so one more try settles it after that.
      const isLive = liveWorkers(tools, await readSlots(tools, group.id)).includes(commit.worker);
      mayCome = isLive && performance.now() < deadlineMs;
      if (mayCome) await delay(SAVE_MS / 2);
    }
  }

  async remove(group: Group): Promise<void> {
    await this.groups.remove(group);
    this.#notices.forget(this.#shared.hub.era, group.id);
    await this.#leaseOf(group)?.poll();
  }

  /** For a compaction. Of these destroyed rooms, it gives those whose names no group needs or holds any more. */
  releaseNames(markers: ReadonlyMap<string, RoomState>): Promise<string[]> {
    return releaseNames(this.toolsForCall(), markers);
  }

  /** Call it after the last worker has ended. */
  async close(): Promise<void> {
    clearInterval(this.#sweepTimer);
    await Promise.all([this.#metrics.close(), this.#lastSweep]);
    await this.#shared.records.settled();
  }

  /** A replica has one for each group that it has a worker of. */
  #leaseOf({ id }: Group): GroupLease | undefined {
    return [...this.#workers.values()].find(({ lease }) => lease.group.id === id)?.lease;
  }

  #hasServedWorker(groupId: string): boolean {
    return [...this.#workers.values()].some(({ lease, sent }) => lease.group.id === groupId && !sent.isEmpty);
  }

  #sweepSoon(group?: Group): void {
    this.#lastSweep = this.#sweeps.add(group);
  }

  async #sweep(wanted: ReadonlyArray<Group | undefined>): Promise<void> {
    try {
      const groups = wanted.includes(undefined) ? await this.groups.list() : (wanted as Group[]);
      for (const id of new Set(groups.map(({ id }) => id)))
        await WorkerRecords.sweep(this.toolsForCall(), id);
    } catch (error) {
      this.#log.debug({ problem: messageOf(error) }, "expired positions could not be removed");
    }
  }

  #uncommitted(): number {
    let sum = 0;
    for (const { sent } of this.#workers.values()) sum += sent.uncommitted;
    return sum;
  }

  #limitUncommitted(): void {
    const limit = this.#shared.conf.uncommitted_frames_max;
    if (this.#uncommitted() <= limit) return;
    const worst = [...this.#workers.values()].reduce((a, b) =>
      b.sent.uncommitted > a.sent.uncommitted ? b : a,
    );
    worst.end(
      limitReached("uncommitted_frames_max", limit, "this worker has left too many frames uncommitted"),
    );
  }
}
