import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import { limitReached } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { Hub } from "../delivery/hub.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Records } from "../write/records.js";
import { Directory, type Group } from "./directory.js";
import type { FeedTools } from "./feed-tools.js";
import { GroupLease } from "./group-lease.js";
import { GroupMetrics } from "./group-metrics.js";
import { newId } from "./ids.js";
import type { FramePosition } from "./position.js";
import type { SentFrames } from "./sent-frames.js";
import { type Outlet, Worker } from "./worker.js";

/** Counting all uncommitted frames takes a step for each worker, so it is done once in this many frames. */
const FRAMES_PER_COUNT = 64;

/** Runs this replica's workers, and commits what they were sent. */
export class Feed {
  readonly tools: FeedTools;
  readonly #metrics: GroupMetrics;
  /** By the group's id, for as long as a running or ended worker uses it. A replica has one for each group. */
  readonly #leases = new Map<string, { readonly lease: GroupLease; users: number }>();
  readonly #running = new Map<string, Worker>();
  /** The frames of workers that have ended, oldest first, which can still be committed for a while. */
  readonly #ended = new Map<string, { readonly sent: SentFrames; readonly expiry: NodeJS.Timeout }>();
  #framesSent = 0;

  constructor(storage: ChatStorage, records: Records, hub: Hub, conf: ChatConf, host: Host) {
    const replica = newId();
    this.tools = {
      conf,
      storage,
      hub,
      records,
      replica,
      directory: new Directory(records, conf),
    };
    this.#metrics = new GroupMetrics(this.tools, host);
    const help = "Frames of the feed that this replica has sent, and remembers until they are committed.";
    sampledGauge(host.metrics, "postroom_chat_uncommitted_frames", help, () => this.#uncommitted());
  }

  /** Runs a worker until its call ends. */
  async consume(group: Group, outlet: Outlet): Promise<never> {
    const shared = this.#leases.get(group.id) ?? { lease: new GroupLease(this.tools, group), users: 0 };
    const worker = new Worker(this.tools, shared.lease, outlet, () => this.#countFrame());
    shared.users++;
    this.#leases.set(group.id, shared);
    this.#running.set(worker.id, worker);
    try {
      return await worker.run();
    } finally {
      this.#running.delete(worker.id);
      this.#keep(worker);
    }
  }

  /** False if the replica that sent the frames has forgotten them, or is gone. */
  async commit(group: Group, { worker, frame }: FramePosition, throughSeq: number): Promise<boolean> {
    const sent = (this.#running.get(worker) ?? this.#ended.get(worker))?.sent;
    if (sent?.groupId !== group.id) return false;
    await sent.commit(frame, throughSeq);
    return true;
  }

  async remove(group: Group): Promise<void> {
    await this.tools.directory.remove(group);
    await this.#leases.get(group.id)?.lease.renew();
  }

  /** Call it after the last worker has ended. */
  async close(): Promise<void> {
    for (const worker of this.#ended.keys()) this.#forget(worker);
    await this.#metrics.close();
    await this.tools.records.settled();
  }

  #keep({ id, sent }: Worker): void {
    const { position_keep_ms, streams_max } = this.tools.conf;
    this.#ended.set(id, { sent, expiry: setTimeout(() => this.#forget(id), position_keep_ms).unref() });
    const [oldest = id] = this.#ended.keys();
    if (this.#ended.size > streams_max) this.#forget(oldest);
  }

  #forget(worker: string): void {
    const ended = this.#ended.get(worker);
    if (!ended) return;
    clearTimeout(ended.expiry);
    this.#ended.delete(worker);
    const shared = this.#leases.get(ended.sent.groupId);
    if (shared && --shared.users === 0) this.#leases.delete(ended.sent.groupId);
  }

  #uncommitted(): number {
    return [...this.#running.values(), ...this.#ended.values()].reduce(
      (sum, { sent }) => sum + sent.uncommitted,
      0,
    );
  }

  /** Past the limit, ended workers' frames are forgotten first. Then the worker with the most is refused. */
  #countFrame(): void {
    if (++this.#framesSent % FRAMES_PER_COUNT !== 0) return;
    const limit = this.tools.conf.uncommitted_frames_max;
    let excess = this.#uncommitted() - limit;
    for (const [worker, { sent }] of this.#ended) {
      if (excess <= 0) return;
      excess -= sent.uncommitted;
      if (sent.uncommitted > 0) this.#forget(worker);
    }
    if (excess <= 0) return;
    const worst = [...this.#running.values()].reduce((a, b) =>
      b.sent.uncommitted > a.sent.uncommitted ? b : a,
    );
    worst.end(
      limitReached("uncommitted_frames_max", limit, "this worker has left too many frames uncommitted"),
    );
  }
}
