import type { Host } from "@postroom/server/service";
import { compareText } from "@postroom/shared/text";
import type { ChatConf } from "../../conf.js";
import type { RoomActivity, RoomChange } from "../../rules/room.js";
import { DamagedRooms } from "../damaged-rooms.js";
import type { FeedStorage } from "../feed-storage.js";
import { flushMetrics, type ObserveFlush } from "../flush-metrics.js";
import { unlessDamaged } from "../layout/table.js";
import type { RoomView } from "../room-view.js";
import type { ChatStorage, StagedRoom, StorageListener, Unlock } from "../storage.js";
import { JetStreamDeviceLists } from "./device-lists.js";
import { GroupStream } from "./group-stream.js";
import { lockInbox } from "./inbox-lock.js";
import { JetStreamCompactor } from "./jetstream-compactor.js";
import { LinkPeers } from "./link-peers.js";
import { LogChanges } from "./log-changes.js";
import { PlacedStage } from "./placed-stage.js";
import type { Shard } from "./shard.js";
import { Shards } from "./shards.js";

/** Rooms on JetStream, shared by any number of replicas. It sends each call to the shard that holds its room. */
export class JetStreamStorage implements ChatStorage {
  readonly deviceLists: JetStreamDeviceLists;
  readonly feed: FeedStorage;
  readonly compactor: JetStreamCompactor;
  readonly #conf: ChatConf;
  readonly #observeFlush: ObserveFlush;
  readonly #damaged: DamagedRooms;
  readonly #shards: Shards;

  /** Makes one attempt before it returns. A broker that is merely away is waited for afterwards. */
  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<JetStreamStorage> {
    const storage = new JetStreamStorage(conf, host, listener);
    await storage.#shards.start();
    return storage;
  }

  private constructor(conf: ChatConf, host: Host, listener: StorageListener) {
    this.#conf = conf;
    this.#observeFlush = flushMetrics(host.metrics);
    this.#damaged = new DamagedRooms(host);
    this.#shards = new Shards({ conf, host, listener, damaged: this.#damaged });
    this.feed = {
      changes: new LogChanges(this.#shards),
      records: new GroupStream(this.#shards.first, conf),
      peers: new LinkPeers(this.#shards.first.link),
    };
    this.compactor = new JetStreamCompactor(this.#shards, conf);
    this.deviceLists = new JetStreamDeviceLists(this.#shards.first);
  }

  async room(name: string, atLeast?: number): Promise<RoomView | undefined> {
    const room = await this.roomOrMarker(name, atLeast);
    if (!room?.state.destroyed) return room;
    // Only a current view can show that the name has not been opened again.
    return atLeast === undefined ? undefined : this.room(name);
  }

  async roomOrMarker(name: string, atLeast?: number): Promise<RoomView | undefined> {
    return (await this.#shards.placements.snapshot(name, atLeast))?.room;
  }

  currentVersions(names: readonly string[]): Promise<Array<number | undefined>> {
    const rooms = names.map((name) => this.roomOrMarker(name).catch(unlessDamaged));
    return Promise.all(rooms.map(async (room) => (await room)?.state.version));
  }

  async commit(change: RoomChange): Promise<boolean> {
    const shard = await this.#shards.placements.place(change.room);
    const setAside = this.#damaged.refusalFor(change.room);
    if (setAside) throw setAside;
    const startedMs = performance.now();
    const won = await shard.writer.commit(change);
    if (won) this.#observeFlush(startedMs, change.messages.length);
    return won;
  }

  stage(name: string): StagedRoom {
    return new PlacedStage(this.#shards, name);
  }

  async roomNames(prefix: string, after: string, limit: number): Promise<string[]> {
    const { first } = this.#shards;
    first.refuseInOutage();
    return first.directory.names(prefix, after, limit);
  }

  async inboxNames(member: string, after: string, limit: number, prefix?: string): Promise<string[]> {
    const page = { prefix: prefix ?? "", after, limit, exact: prefix === undefined };
    const lists = await this.#shards.askAll(async ({ inboxNames, barrier }) =>
      inboxNames.list(member, await barrier.pass(), page),
    );
    return lists.flat().sort(compareText).slice(0, limit);
  }

  async inboxActivity(member: string, after: string, limit: number, prefix: string): Promise<RoomActivity[]> {
    const lists = await this.#shards.askAll(async ({ inboxNames, activities, barrier }) => {
      const seq = await barrier.pass();
      const names = await inboxNames.list(member, seq, { prefix, after, limit, exact: false });
      return activities.asOf(names, seq);
    });
    return lists
      .flat()
      .sort((a, b) => compareText(a.name, b.name))
      .slice(0, limit);
  }

  async inboxHas(member: string, room: string): Promise<boolean> {
    return (await this.#shards.placements.holding(room))?.marks.has(member, room) ?? false;
  }

  /** A shard that is away counts as it last did, so that it stops no join to another shard's room. */
  async inboxExceeds(member: string, size: number): Promise<boolean> {
    if (size < 0) return true;
    const shards = await this.#shards.askEach(async ({ link, barrier, inboxNames }) => ({
      inboxNames,
      seq: link.outage ? undefined : await barrier.pass(),
    }));
    const atMost = shards.map(({ inboxNames, seq }) =>
      seq === undefined ? inboxNames.lastCount(member) : inboxNames.countAtMost(member, seq),
    );
    if (sumOf(atMost) <= size) return false;
    const counts = shards.map(({ inboxNames, seq }) =>
      seq === undefined ? inboxNames.lastCount(member) : inboxNames.count(member, seq),
    );
    return sumOf(await Promise.all(counts)) > size;
  }

  lockInbox(member: string): Promise<Unlock> {
    const { link, subjects, refuseWrite } = this.#shards.first;
    return lockInbox(link, subjects, member, this.#conf.turn_ms).catch(refuseWrite);
  }

  async dropIfStale(member: string, room: string): Promise<void> {
    this.#shards.placements.known(room)?.inboxNames.doubt(member);
    const isJoined = async (): Promise<boolean> =>
      (await (await this.room(room))?.cursor(member))?.joined === true;
    const drop = ({ marks, inboxNames }: Shard): Promise<void> => {
      inboxNames.doubt(member);
      return marks.unmarkIfStale(member, room, this.#conf.page_keep_ms, isJoined);
    };
    // An import that never finished leaves marks of a room that no shard holds.
    this.#shards.placements
      .holding(room)
      .then((shard) => Promise.all((shard ? [shard] : this.#shards.all).map(drop)))
      .catch(() => {});
  }

  knownProblems(room: string): string[] {
    const setAside = this.#damaged.refusalFor(room);
    return setAside ? [setAside.message] : [];
  }

  async close(): Promise<void> {
    this.#shards.close();
  }
}

function sumOf(counts: readonly number[]): number {
  return counts.reduce((sum, count) => sum + count, 0);
}
