import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import type { RoomNews } from "../storage/storage.js";
import { DESTROYED_ELSEWHERE } from "./bookmark.js";
import type { RoomVersions } from "./change-scan.js";
import type { FeedTools } from "./feed-tools.js";
import { type GroupLease, type LeasedWorker, RENEWALS_PER_LEASE } from "./group-lease.js";
import { Handover } from "./handover.js";
import { newId } from "./ids.js";
import type { Floor } from "./points.js";
import { RoomSender } from "./room-sender.js";
import { SentFrames } from "./sent-frames.js";
import { slotOf } from "./slots.js";
import { WorkerRooms } from "./worker-rooms.js";

export type Outlet = Pick<Call, "signal" | "send" | "sendNext" | "turn" | "fail" | "silentMs">;

/** One Consume call. It takes and gives up slots as its group says, and has their rooms sent. */
export class Worker implements LeasedWorker {
  readonly id = newId();
  readonly sent: SentFrames;
  readonly #tools: FeedTools;
  readonly #lease: GroupLease;
  readonly #outlet: Outlet;
  readonly #sender: RoomSender;
  readonly #rooms: WorkerRooms;
  readonly #handover: Handover;
  #hasShare = false;
  #wake: (() => void) | undefined;

  constructor(tools: FeedTools, lease: GroupLease, outlet: Outlet, onFrame: () => void) {
    this.#tools = tools;
    this.#lease = lease;
    this.#outlet = outlet;
    this.#rooms = new WorkerRooms(tools, lease.group.prefix);
    this.sent = new SentFrames(lease.group.id, lease);
    this.#handover = new Handover(this.sent, tools.conf.group_lease_ms);
    this.#sender = new RoomSender(tools, {
      workerId: this.id,
      lease,
      outlet,
      pending: this.#rooms.pending,
      sent: this.sent,
      onFrame: (room) => {
        this.#handover.noteFrame(slotOf(room));
        onFrame();
      },
    });
  }

  get handedOver(): number[] {
    return this.#handover.finished;
  }

  assign(owned: readonly number[], share: number, floors: readonly Floor[]): void {
    this.#rooms.hold(owned.slice(0, share), floors);
    this.#handover.giveUp(owned.slice(share));
    this.#hasShare = owned.length >= share && share > 0;
    this.#passOnSlots();
    this.#wakeUp();
  }

  end(error: Error): void {
    this.#outlet.fail(error);
  }

  /** Runs until the call ends. */
  async run(): Promise<never> {
    const { hub, conf } = this.#tools;
    const { signal } = this.#outlet;
    const watch = setInterval(() => {
      this.#checkAlive();
      // The floors of a worker whose own rooms are quiet must keep up with the rest of the store.
      this.#wakeUp();
    }, conf.group_lease_ms / RENEWALS_PER_LEASE);
    signal.addEventListener("abort", () => this.#wakeUp());
    hub.everyRoom.add(this.#hear);
    this.sent.onCommit = () => this.#passOnSlots();
    this.#lease.join(this);
    try {
      for (let announced = false; ; ) {
        signal.throwIfAborted();
        this.#coverSent();
        if (!announced && this.#hasShare && this.#rooms.pastBacklog) {
          announced = true;
          await this.#sender.sendCaughtUp();
        } else if (this.#rooms.wantsScan) {
          await this.#outlet.turn("bulk", this.#lease.group.id);
          await this.#rooms.scanMore(() => this.#destroyedElsewhere());
        } else if (this.#rooms.pending.size > 0) await this.#sender.sendSome(announced);
        else await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    } finally {
      clearInterval(watch);
      hub.everyRoom.delete(this.#hear);
      this.sent.onCommit = undefined;
      await this.#lease.leave(this);
    }
  }

  readonly #hear = (room: string, news: RoomNews | undefined): void => {
    if (this.#rooms.hear(room, news)) this.#wakeUp();
  };

  #wakeUp(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  #passOnSlots(): void {
    if (this.handedOver.length > 0) void this.#lease.renew();
  }

  /**
   * A host that dies closes no connection, and a stuck program may still answer pings. A lone worker is spared,
   * since none could take over.
   */
  #checkAlive(): void {
    if (this.#lease.workersInAll <= 1) return;
    const { conf } = this.#tools;
    const dismiss = (row: "group_lease_ms" | "commit_wait_ms", failing: string): void => {
      const detail = `the worker ${failing} for ${row} (${conf[row]}), and lost its rooms`;
      this.end(new Refusal("STORE_UNAVAILABLE", detail, { row, limit: conf[row] }));
    };
    if (this.#outlet.silentMs() > conf.group_lease_ms) dismiss("group_lease_ms", "answered no ping");
    else if (this.sent.waitedMs > conf.commit_wait_ms) dismiss("commit_wait_ms", "made no commit");
  }

  #coverSent(): void {
    const stretch = this.#rooms.takeSent();
    if (!stretch) return;
    // The floor of a damaged room stays, so that the next worker tries the room too.
    const stuck = [...this.#sender.damaged.keys()].map(slotOf);
    this.sent.cover({ ...stretch, slots: stretch.slots.filter((slot) => !stuck.includes(slot)) });
  }

  /** An imported group may still have to hear of destroyed rooms that this store never had. */
  async #destroyedElsewhere(): Promise<RoomVersions> {
    const rooms: RoomVersions = [];
    for await (const leaf of this.#lease.bookmarks.pages()) {
      await this.#outlet.turn("bulk", this.#lease.group.id);
      for (const [room, { incarnation }] of leaf)
        if (incarnation === DESTROYED_ELSEWHERE.incarnation) rooms.push([room, undefined]);
    }
    return rooms;
  }
}
