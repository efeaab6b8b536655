import { failedWith } from "@postroom/broker/error";
import type { Connection, Greeting } from "@postroom/broker/link/connection";
import { Link } from "@postroom/broker/link/link";
import { Turns } from "@postroom/broker/turns";
import { unsafeVersion } from "@postroom/broker/version";
import type { Host } from "@postroom/server/service";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../../conf.js";
import type { RoomChange } from "../../rules/room.js";
import { DamagedRooms } from "../damaged-rooms.js";
import { flushMetrics, type ObserveFlush } from "../flush-metrics.js";
import type { RoomView } from "../room-view.js";
import type { ChatStorage, StagedRoom, StorageListener, Unlock } from "../storage.js";
import { Barrier } from "./barrier.js";
import { lockInbox } from "./inbox-lock.js";
import { InboxMarks } from "./inbox-marks.js";
import { LogWriter } from "./log-writer.js";
import { Names } from "./names.js";
import { News } from "./news.js";
import { Pages } from "./pages.js";
import type { Parts } from "./parts.js";
import { RestoreGuard } from "./restore-guard.js";
import { RECENT_BYTES_MAX, RoomWriter } from "./room-writer.js";
import { Snapshots } from "./snapshots.js";
import { StagedPages } from "./staged-room.js";
import { checkStreams, prepareStreams } from "./streams.js";
import { TURN } from "./subjects.js";

/** The largest record, with room for its headers. */
const PAYLOAD_BYTES_MIN = RECENT_BYTES_MAX + 16 * 1024;

/** Rooms on JetStream, shared by any number of replicas. While probes fail, calls are refused at once. */
export class JetStreamStorage implements ChatStorage {
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #listener: StorageListener;
  readonly #observeFlush: ObserveFlush;
  readonly #link: Link;
  readonly #barrier: Barrier;
  readonly #parts: Parts;
  readonly #writer: RoomWriter;
  readonly #names: Names;
  readonly #news: News;
  readonly #restoreGuard: RestoreGuard;
  #streamsPrepared = false;

  /** Makes one attempt before it returns. A broker that is merely away is waited for afterwards. */
  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<JetStreamStorage> {
    const storage = new JetStreamStorage(conf, host, listener);
    await storage.#link.start({
      probe: (connection) => storage.#probe(connection),
      report: (problem) => storage.#report(problem),
      fail: host.fail,
    });
    return storage;
  }

  private constructor(conf: ChatConf, host: Host, listener: StorageListener) {
    const link = new Link(conf, "postroom chat-store", { objection, canDoWithoutJetStream: false });
    const barrier = new Barrier(link);
    const pages = new Pages(link, conf);
    const damaged = new DamagedRooms(host);
    const snapshots = new Snapshots(link, barrier, pages, damaged, conf);
    const log = new LogWriter(link, barrier, snapshots, listener, conf);
    this.#conf = conf;
    this.#host = host;
    this.#listener = listener;
    this.#observeFlush = flushMetrics(host.metrics);
    this.#link = link;
    this.#barrier = barrier;
    this.#parts = {
      snapshots,
      pages,
      log,
      damaged,
      marks: new InboxMarks(link),
      refuseWrite: (error) => this.#refuseWrite(error),
    };
    this.#writer = new RoomWriter(this.#parts, new Turns(link, TURN, conf.turn_ms));
    this.#names = new Names(link, barrier);
    this.#news = new News(link, snapshots, listener);
    this.#restoreGuard = new RestoreGuard(barrier, snapshots);
  }

  async room(name: string, atLeast?: number): Promise<RoomView | undefined> {
    this.#refuseInOutage();
    return (await this.#parts.snapshots.get(name, atLeast))?.room;
  }

  async commit(change: RoomChange): Promise<boolean> {
    this.#refuseInOutage();
    const setAside = this.#parts.damaged.refusalFor(change.room);
    if (setAside) throw setAside;
    const startedMs = performance.now();
    const won = await this.#writer.commit(change);
    if (won) this.#observeFlush(startedMs, change.messages.length);
    return won;
  }

  stage(name: string): StagedRoom {
    this.#refuseInOutage();
    return new StagedPages(this.#parts, name);
  }

  async roomNames(prefix: string, after: string, limit: number): Promise<string[]> {
    this.#refuseInOutage();
    return this.#names.ofRooms(prefix, after, limit);
  }

  async inboxNames(member: string, after: string, limit: number, prefix = ""): Promise<string[]> {
    this.#refuseInOutage();
    return this.#names.ofInbox(member, prefix, after, limit);
  }

  inboxHas(member: string, room: string): Promise<boolean> {
    return this.#parts.marks.has(member, room);
  }

  async inboxExceeds(member: string, size: number): Promise<boolean> {
    this.#refuseInOutage();
    return this.#names.inboxExceeds(member, size);
  }

  lockInbox(member: string): Promise<Unlock> {
    return lockInbox(this.#link, member, this.#conf.turn_ms).catch(this.#parts.refuseWrite);
  }

  async dropIfStale(member: string, room: string): Promise<void> {
    const isJoined = async (): Promise<boolean> =>
      (await (await this.room(room))?.cursor(member))?.joined === true;
    this.#parts.marks.unmarkIfStale(member, room, this.#conf.page_keep_ms, isJoined).catch(() => {});
  }

  knownProblems(room: string): string[] {
    const setAside = this.#parts.damaged.refusalFor(room);
    return setAside ? [setAside.message] : [];
  }

  async close(): Promise<void> {
    this.#link.close();
  }

  async #probe(connection: Connection): Promise<void> {
    // Only once: streams that vanish later are lost data, which empty ones must not paper over.
    if (!this.#streamsPrepared) await prepareStreams(connection, this.#conf, this.#host.log);
    this.#streamsPrepared = true;
    await Promise.all([checkStreams(connection), this.#restoreGuard.probe(connection)]);
    if (!this.#barrier.metFullLog) this.#news.expectSome();
  }

  #report(problem: string | undefined): void {
    this.#host.health.report(problem);
    // Subscribers look again, are refused, and so move to a replica that can still see the store.
    if (this.#link.outage) this.#listener.mayHaveMissedNews();
  }

  #refuseInOutage(): void {
    const { outage } = this.#link;
    if (outage) throw new Refusal("STORE_UNAVAILABLE", `the broker is away: ${outage}`);
  }

  /** A stream at its bound has met a limit of the conf. A broker out of storage is a fault, which health shows. */
  #refuseWrite(error: unknown): never {
    if (failedWith(error, "streamFull")) {
      throw limitReached("stream_bytes_max", this.#conf.stream_bytes_max, "a stream on the broker is full");
    }
    if (failedWith(error, "storageFull")) this.#link.noteTrouble(error.detail);
    throw error;
  }
}

function objection({ version, payloadBytesMax }: Greeting): string | undefined {
  if (payloadBytesMax >= PAYLOAD_BYTES_MIN) return unsafeVersion(version, "chat-store");
  return `the broker's max_payload is ${payloadBytesMax}, and chat-store needs ${PAYLOAD_BYTES_MIN}`;
}
