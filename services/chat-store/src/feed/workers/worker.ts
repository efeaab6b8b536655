import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import { eraEnded } from "../../delivery/era.js";
import { afterLanding } from "../../rpc/after-write.js";
import type { RoomNews } from "../../storage/storage.js";
import type { RoomVersions } from "../change-scan.js";
import type { FeedTools } from "../feed-tools.js";
import { Bookmarks } from "../groups/bookmarks.js";
import { awaitsRoom, isGone, UNFITTED } from "../groups/fit.js";
import { groupLostHistory } from "../groups/lost-history.js";
import { withStates } from "../groups/start-and-export.js";
import { newId } from "../ids.js";
import { type GroupLease, type LeasedWorker, RENEWALS_PER_LEASE } from "../leases/group-lease.js";
import { Handover } from "../leases/handover.js";
import { type Floor, slotOf } from "../leases/slots.js";
import { SentFrames } from "../positions/sent-frames.js";
import { type WorkerRecord, WorkerRecords } from "../positions/worker-records.js";
import { PendingRooms } from "./pending-rooms.js";
import { RoomSender } from "./room-sender.js";

export type Outlet = Pick<Call, "signal" | "send" | "sendNext" | "turn" | "fail" | "silentMs">;

/** One Consume call. It takes and gives up slots as its group says, and has their rooms sent. */
export class Worker implements LeasedWorker {
  readonly id = newId();
  readonly lease: GroupLease;
  readonly sent: SentFrames;
  readonly #tools: FeedTools;
  readonly #outlet: Outlet;
  readonly #bookmarks: Bookmarks;
  readonly #pending: PendingRooms;
  readonly #sender: RoomSender;
  readonly #handover: Handover;
  /** The call has created the group, and has yet to show that by a frame. */
  #created: boolean;
  #hasShare = false;
  #gainedSlots = false;
  #wake: (() => void) | undefined;

  constructor(tools: FeedTools, lease: GroupLease, outlet: Outlet, created: boolean) {
    this.#tools = tools;
    this.#created = created;
    this.lease = lease;
    this.#outlet = outlet;
    this.sent = new SentFrames(tools, lease, this.id);
    this.#bookmarks = new Bookmarks(tools, lease.group.id);
    this.#pending = new PendingRooms(tools.storage, lease.group.prefix);
    this.#handover = new Handover(this.sent, tools.conf.group_lease_ms);
    const parts = { lease, outlet, bookmarks: this.#bookmarks, pending: this.#pending, sent: this.sent };
    this.#sender = new RoomSender(tools, parts);
  }

  /** An ended worker gives up all its slots at once, or the next could be caught up with only a share of them. */
  get handedOver(): number[] {
    return this.#outlet.signal.aborted ? [] : this.#handover.finished;
  }

  /** It is called at every poll, which also lets a worker whose rooms are quiet keep its floor up with the store. */
  assign(owned: readonly number[], share: number, floors: readonly Floor[]): void {
    this.#gainedSlots ||= owned.slice(0, share).some((slot) => !this.#pending.slots.has(slot));
    this.#pending.hold(owned.slice(0, share), floors);
    this.sent.keepOnly(owned);
    this.#handover.giveUp(owned.slice(share));
    this.#hasShare = owned.length >= share && share > 0;
    this.#passOnSlots();
    this.#wakeUp();
  }

  async readCommits(): Promise<void> {
    if (!(await this.sent.readCommits()) && (await this.#tools.groups.has(this.lease.group)))
      this.end(new Refusal("STORE_UNAVAILABLE", "the worker was taken for dead; call again"));
  }

  /** For a commit on this replica, which need not wait for a poll. */
  noteCommits(record: WorkerRecord): void {
    this.sent.noteCommits(record);
    this.#passOnSlots();
  }

  end(error: Error): void {
    const isUnanswered = this.#created && this.sent.isEmpty;
    this.#outlet.fail(isUnanswered ? (afterLanding(error) as Error) : error);
  }

  /** Runs until the call ends. `afterFrames` is called whenever some may have been sent. */
  async run(afterFrames: () => void): Promise<never> {
    const { hub, conf, era } = this.#tools;
    const { signal } = this.#outlet;
    const watch = setInterval(() => this.#checkAlive(), conf.group_lease_ms / RENEWALS_PER_LEASE);
    signal.addEventListener("abort", () => this.#wakeUp());
    hub.everyRoom.add(this.#hear);
    era.onEnd.add(this.#endWithEra);
    this.lease.join(this);
    try {
      era.requireCurrent();
      for (let announced = false; ; ) {
        signal.throwIfAborted();
        this.#raiseFloor();
        if (this.#gainedSlots) {
          this.#gainedSlots = false;
          // This counts the attempts of a worker whose replica died with these slots.
          await WorkerRecords.sweep(this.#tools, this.lease.group.id);
        } else if (!announced && this.#hasShare && this.#pending.pastBacklog) {
          announced = true;
          this.#created = false;
          await this.#outlet.send({ caughtUp: true, position: this.sent.position() });
        } else if (this.#pending.wantsScan) {
          await this.#outlet.turn("bulk", this.lease.group.id);
          await this.#pending.scanMore(() => this.#destroyedElsewhere());
        } else if (this.#pending.size > 0) {
          await this.#sender.sendSome(announced);
          afterFrames();
        } else await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    } catch (error) {
      // The caller is told before the writes below, which may wait for a store that is away.
      this.end(error as Error);
      throw error;
    } finally {
      clearInterval(watch);
      hub.everyRoom.delete(this.#hear);
      era.onEnd.delete(this.#endWithEra);
      // If this fails, the positions of the frames that are not stored expire.
      await this.sent.close().catch(() => {});
      await this.lease.leave(this);
    }
  }

  readonly #hear = (room: string, news: RoomNews | undefined): void => {
    if (this.#pending.hear(room, news)) this.#wakeUp();
  };

  readonly #endWithEra = (certain: boolean): void => {
    this.end(certain && !this.sent.isEmpty ? groupLostHistory(this.lease.group) : eraEnded());
  };

  #wakeUp(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  #passOnSlots(): void {
    if (this.handedOver.length > 0) void this.lease.poll();
  }

  /**
   * A host that dies closes no connection, and a stuck program may still answer pings. A lone worker is spared,
   * since none could take over.
   */
  #checkAlive(): void {
    if (this.lease.workersInAll <= 1) return;
    const { conf } = this.#tools;
    const dismiss = (row: "group_lease_ms" | "commit_wait_ms", failing: string): void => {
      const detail = `the worker ${failing} for ${row} (${conf[row]}), and lost its rooms`;
      this.end(new Refusal("STORE_UNAVAILABLE", detail, { row, limit: conf[row] }));
    };
    if (this.#outlet.silentMs() > conf.group_lease_ms) dismiss("group_lease_ms", "answered no ping");
    else if (this.sent.waitedMs > conf.commit_wait_ms) dismiss("commit_wait_ms", "made no commit");
  }

  #raiseFloor(): void {
    const point = this.#pending.floor();
    if (point === null) return;
    // The floor of a damaged room stays, so that the next worker tries the room too.
    const stuck = [...this.#sender.damaged.keys()].map(slotOf);
    this.sent.raiseOnCommit({
      point,
      slots: [...this.#pending.slots].filter((slot) => !stuck.includes(slot)),
    });
  }

  /** An imported group may still have to hear of destroyed rooms that this store never had, or no longer lists. */
  async #destroyedElsewhere(): Promise<RoomVersions> {
    const rooms: RoomVersions = [];
    for await (const page of this.#bookmarks.pages()) {
      const imported = page.filter(({ bookmark }) => bookmark.incarnation === UNFITTED);
      for (const { room, bookmark, state } of await withStates(this.#tools, imported, this.#outlet))
        if (isGone(state) && !awaitsRoom(bookmark, state)) rooms.push([room, state.version]);
    }
    return rooms;
  }
}
