import { failedWith, gotNoAnswer, problemOf } from "@postroom/broker/error";
import { GroupWriter } from "@postroom/broker/jetstream/group-writer";
import type { Connection, Greeting } from "@postroom/broker/link/connection";
import { Link } from "@postroom/broker/link/link";
import { Turns } from "@postroom/broker/turns";
import { unsafeVersion } from "@postroom/broker/version";
import type { Host } from "@postroom/server/service";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import type { UpgradePlan } from "@postroom/store/upgrade";
import type { ChatConf } from "../../conf.js";
import type { DamagedRooms } from "../damaged-rooms.js";
import type { StorageListener } from "../storage.js";
import { Activities } from "./activities.js";
import { Barrier } from "./barrier.js";
import { Directory } from "./directory.js";
import { fillDirectory } from "./fill-directory.js";
import { Holds } from "./holds.js";
import { Imports } from "./imports.js";
import { InboxMarks } from "./inbox-marks.js";
import { InboxNames } from "./inbox-names.js";
import { LogWriter } from "./log-writer.js";
import { News } from "./news.js";
import { Pages } from "./pages.js";
import type { Parts } from "./parts.js";
import { RestoreGuard } from "./restore-guard.js";
import { RECENT_BYTES_MAX, RoomWriter } from "./room-writer.js";
import { Snapshots } from "./snapshots.js";
import { prepareStreams, requireStream } from "./streams.js";
import { Subjects } from "./subjects.js";
import { Sweeper } from "./sweeper.js";

/** The largest record, with room for its headers. */
const PAYLOAD_BYTES_MIN = RECENT_BYTES_MAX + 16 * 1024;

/** The most that are sent singly at one time. Pages are larger than records. */
const RECORDS_AT_ONCE = 128;
const PAGES_AT_ONCE = 32;

/** What all the shards of a replica share. */
export interface ShardContext {
  readonly conf: ChatConf;
  readonly host: Host;
  readonly listener: StorageListener;
  readonly damaged: DamagedRooms;
}

/**
 * A pair of streams that holds some of the rooms, each one whole. Seqs of records and pages mean something
 * only within their shard. It has a link of its own, so it fails and recovers apart from the others.
 */
export class Shard implements Parts {
  readonly index: number;
  readonly subjects: Subjects;
  readonly link: Link;
  readonly barrier: Barrier;
  readonly pages: Pages;
  readonly snapshots: Snapshots;
  readonly activities: Activities;
  readonly log: LogWriter;
  readonly marks: InboxMarks;
  readonly holds: Holds;
  readonly imports: Imports;
  readonly damaged: DamagedRooms;
  readonly writer: RoomWriter;
  readonly inboxNames: InboxNames;
  /** Only that of shard 0 is used. */
  readonly directory: Directory;
  /** What is wrong, as of the latest probe. */
  problem: string | undefined;
  readonly #context: ShardContext;
  readonly #logWrites: GroupWriter;
  readonly #pageWrites: GroupWriter;
  readonly #news: News;
  readonly #restoreGuard: RestoreGuard;
  readonly #sweeper: Sweeper;
  #streamsPrepared = false;

  constructor(index: number, context: ShardContext) {
    const { conf, listener, damaged } = context;
    const subjects = new Subjects(index);
    const link = new Link(conf, "postroom chat-store", { objection, canDoWithoutJetStream: false });
    this.#context = context;
    this.index = index;
    this.subjects = subjects;
    this.link = link;
    this.damaged = damaged;
    this.#logWrites = new GroupWriter(link, RECORDS_AT_ONCE);
    this.#pageWrites = new GroupWriter(link, PAGES_AT_ONCE);
    this.barrier = new Barrier(link, subjects);
    this.pages = new Pages(link, subjects, this.#pageWrites, conf);
    this.snapshots = new Snapshots(link, subjects, this.barrier, this.pages, damaged, conf);
    this.activities = new Activities(this.snapshots);
    this.log = new LogWriter(link, subjects, this.#logWrites, this.barrier, this.snapshots, listener, conf);
    this.marks = new InboxMarks(link, subjects, this.#logWrites);
    this.holds = new Holds(link, subjects, conf.turn_ms);
    this.imports = new Imports(link, subjects);
    this.#sweeper = new Sweeper(this, conf, context.host.log);
    this.writer = new RoomWriter(this, new Turns(link, subjects.turn, conf.turn_ms));
    this.inboxNames = new InboxNames(link, subjects, this.snapshots.heard);
    this.directory = new Directory(this.snapshots, this.writer, conf.commit_attempts_max);
    this.#news = new News(link, subjects, this.snapshots, this.inboxNames, listener);
    this.#restoreGuard = new RestoreGuard(subjects, this.barrier, this.snapshots);
  }

  /**
   * Makes one attempt, and goes on trying if the broker is merely away. `mayCreate` says whether missing streams
   * are to be made, and `probed` runs after each probe.
   */
  start(mayCreate: () => boolean, probed: () => void): Promise<void> {
    this.#sweeper.start();
    return this.link.start({
      probe: (connection) => this.#probe(connection, mayCreate()),
      report: (problem) => {
        this.problem = problem;
        probed();
      },
      fail: this.#context.host.fail,
    });
  }

  /** While probes fail, calls are refused at once. */
  refuseInOutage(): void {
    const { outage } = this.link;
    if (outage) throw new Refusal("STORE_UNAVAILABLE", `the broker is away: ${outage}`);
  }

  /** A stream at its bound has met a limit of the conf. A broker out of storage is a fault, which health shows. */
  readonly refuseWrite = (error: unknown): never => {
    if (failedWith(error, "streamFull")) {
      throw limitReached(
        "stream_bytes_max",
        this.#context.conf.stream_bytes_max,
        "a stream on the broker is full",
      );
    }
    if (failedWith(error, "storageFull")) this.link.noteTrouble(error.detail);
    throw error;
  };

  /** The same, for a write that is not read back. With no answer, it may have landed. */
  refuseUnsettledWrite(error: unknown): never {
    if (!gotNoAnswer(error)) return this.refuseWrite(error);
    throw new Refusal("OUTCOME_UNKNOWN", "the broker did not say whether the write landed; call again");
  }

  close(): void {
    this.#sweeper.close();
    this.link.close();
  }

  async #probe(connection: Connection, mayCreate: boolean): Promise<void> {
    const { conf, host } = this.#context;
    const plan: UpgradePlan<unknown> = {
      log: host.log,
      steps: { 2: (_, report) => this.#enterOldRooms(report) },
    };
    // Only once: streams that vanish later are lost data, which empty ones must not paper over.
    if (!this.#streamsPrepared) await prepareStreams(connection, this.subjects, conf, { mayCreate, plan });
    this.#streamsPrepared = true;
    const [log, pages] = await Promise.all([
      requireStream(connection, this.subjects.logStream),
      requireStream(connection, this.subjects.pageStream),
      this.#restoreGuard.probe(connection),
    ]);
    this.#logWrites.observe(log);
    this.#pageWrites.observe(pages);
    if (!this.barrier.metFullLog) this.#news.expectSome();
  }

  /** A replica of the older release can open rooms until its next probe, so those are entered a little later. */
  async #enterOldRooms(report: (done: number, total: number) => void): Promise<void> {
    const { conf, host } = this.#context;
    const fill = async (progress: typeof report): Promise<void> =>
      fillDirectory(this.link, this.subjects, await this.barrier.pass(), this.directory, progress);
    const fillLater = (): void => {
      const again = (error: unknown): void => {
        host.log.warn({ problem: problemOf(error) }, "the directory's last check after the upgrade failed");
        fillLater();
      };
      setTimeout(() => fill(() => {}).catch(again), 2 * (conf.nats_probe_ms + conf.nats_timeout_ms)).unref();
    };
    await fill(report);
    fillLater();
  }
}

function objection({ version, payloadBytesMax }: Greeting): string | undefined {
  if (payloadBytesMax >= PAYLOAD_BYTES_MIN) return unsafeVersion(version, "chat-store");
  return `the broker's max_payload is ${payloadBytesMax}, and chat-store needs ${PAYLOAD_BYTES_MIN}`;
}
