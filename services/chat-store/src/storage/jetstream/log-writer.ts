import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { failedWith, gotNoAnswer } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import type { GroupWriter } from "@postroom/broker/jetstream/group-writer";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { mayHaveCopies, placedAfter } from "@postroom/broker/jetstream/writes";
import { Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../../conf.js";
import type { Commit } from "../layout/commit.js";
import type { StorageListener } from "../storage.js";
import type { Barrier } from "./barrier.js";
import { progressHeaders } from "./news.js";
import {
  decodeRecord,
  encodeRecord,
  type LogRecord,
  logRecord,
  type RecordContent,
  type RecordHeader,
} from "./record.js";
import type { Snapshots } from "./snapshots.js";
import { DIRECTORY, type Subjects } from "./subjects.js";

/** Adds records to the log by compare-and-set, and finds out for certain whether each one landed. */
export class LogWriter {
  readonly #subjects: Subjects;
  readonly #broker: Broker;
  readonly #barrier: Barrier;
  readonly #snapshots: Snapshots;
  readonly #listener: StorageListener;
  readonly #conf: ChatConf;
  readonly #writes: GroupWriter;

  constructor(
    broker: Broker,
    subjects: Subjects,
    writes: GroupWriter,
    barrier: Barrier,
    snapshots: Snapshots,
    listener: StorageListener,
    conf: ChatConf,
  ) {
    this.#subjects = subjects;
    this.#broker = broker;
    this.#writes = writes;
    this.#barrier = barrier;
    this.#snapshots = snapshots;
    this.#listener = listener;
    this.#conf = conf;
  }

  /**
   * Writes the record that follows the room's record at the stream seq `previous`, and shows it to readers.
   * `recent` are the records that the tree in `content` lacks. Gives undefined if a rival's took the place.
   * `movedCursors` is for the listeners, since a checkpoint leaves the commit's cursors out of its record.
   */
  async write(
    previous: number,
    recent: readonly LogRecord[],
    content: RecordContent,
    movedCursors?: readonly string[],
  ): Promise<LogRecord | undefined> {
    const { root, greatestKey, commit } = content;
    const header = { id: randomUUID(), previous, root, greatestKey, recent: recent.map(({ seq }) => seq) };
    const record = await this.#settle(header, commit, movedCursors);
    if (record) {
      this.#snapshots.adopt(commit.room, recent, record);
      if (commit.room !== DIRECTORY) this.#listener.roomChanged(commit.room, commit.state, movedCursors);
    }
    return record;
  }

  /**
   * A write with no answer may have landed. So may one that was turned down, since a deposed leader can
   * answer ahead of the real one. Sending it again is safe, because one place takes one record; and the
   * record that turns up in that place settles the matter.
   */
  async #settle(
    header: RecordHeader,
    commit: Commit,
    movedCursors: readonly string[] | undefined,
  ): Promise<LogRecord | undefined> {
    const { room, state } = commit;
    const data = encodeRecord(header, commit);
    const message = {
      subject: this.#subjects.room(room),
      data,
      headers: progressHeaders(state, movedCursors),
    };
    const landedAt = (seq: number): LogRecord => logRecord(header, seq, data.length, commit);

    for (let attempt = 1; attempt <= this.#conf.unsure_attempts_max; attempt++) {
      let lostAtOnce = false;
      try {
        return landedAt(await this.#writes.store(placedAfter(this.#broker, header.previous, message)));
      } catch (error) {
        lostAtOnce = attempt === 1 && failedWith(error, "conflict");
        if (attempt === 1 && !lostAtOnce && this.#provesUnwritten(error)) throw error;
      }
      const next = await this.#readBack(room, header.previous);
      if (next?.previous === header.previous) return next.id === header.id ? landedAt(next.seq) : undefined;
      // The room is so far on that the broker has dropped the record in that place.
      if (next && lostAtOnce) return undefined;
      if (next) break;
    }
    const problem = "the broker did not say whether the write landed; retry with the same key";
    throw new Refusal("OUTCOME_UNKNOWN", problem, { room });
  }

  /** A lone broker's refusal is final. In a cluster, the leader may fail to store what the others stored. */
  #provesUnwritten(error: unknown): boolean {
    if (failedWith(error, "unsent", "unheard", "streamFull")) return true;
    return !mayHaveCopies(this.#broker) && !gotNoAnswer(error);
  }

  /** The room's first record after `seq`, if one can be found once the writes under way have landed. */
  async #readBack(room: string, seq: number): Promise<LogRecord | undefined> {
    const selector = { seq: seq + 1, next_by_subj: this.#subjects.room(room) };
    try {
      let stored = await findMessage(this.#broker, this.#subjects.logStream, selector);
      if (!stored) {
        await this.#barrier.pass();
        stored = await findMessage(this.#broker, this.#subjects.logStream, selector);
      }
      return stored && decodeRecord(room, stored);
    } catch {
      return delay(this.#conf.nats_retry_ms, undefined);
    }
  }
}
