import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "@postroom/shared/refusal";
import pLimit from "p-limit";
import type { ChatConf } from "../../conf.js";
import type { Commit } from "../layout/commit.js";
import type { JetStreamApi } from "./api.js";
import type { Barrier } from "./barrier.js";
import { API_CODE, failedWith } from "./broker-error.js";
import { progressHeaders } from "./feed.js";
import { decodeRecord, encodeRecord, type LogRecord, type RecordHeader } from "./record.js";
import { LOG_STREAM, roomSubject } from "./subjects.js";

/** The broker flushes writes one by one, and the last in line must still be answered within its timeout. */
const WRITES_AT_ONCE = 128;

/** Adds records to the log by compare-and-set, and finds out for certain whether each one landed. */
export class LogWriter {
  readonly #api: JetStreamApi;
  readonly #barrier: Barrier;
  readonly #conf: ChatConf;
  readonly #writing = pLimit(WRITES_AT_ONCE);

  constructor(api: JetStreamApi, barrier: Barrier, conf: ChatConf) {
    this.#api = api;
    this.#barrier = barrier;
    this.#conf = conf;
  }

  /**
   * Gives undefined if a rival's record follows `header.previous`.
   *
   * A write with no answer may have landed. So may one that was turned down, since a deposed leader can
   * answer ahead of the real one. Sending it again is safe, because one place takes one record; and the
   * record that turns up in that place settles the matter.
   */
  async write(header: RecordHeader, commit: Commit): Promise<LogRecord | undefined> {
    const { room, state } = commit;
    const data = encodeRecord(header, commit);
    const fields = { "Nats-Expected-Last-Subject-Sequence": header.previous, ...progressHeaders(state) };
    const landedAt = (seq: number): LogRecord => ({ ...header, seq, size: data.length, commit });

    for (let attempt = 1; attempt <= this.#conf.unsure_attempts_max; attempt++) {
      let lostAtOnce = false;
      try {
        return landedAt(await this.#writing(() => this.#api.publish(roomSubject(room), data, fields)));
      } catch (error) {
        lostAtOnce = attempt === 1 && failedWith(error, API_CODE.wrongLastSeq, API_CODE.rivalInFlight);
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
    return (
      failedWith(error, "unheard") || (this.#conf.nats_replicas === 1 && !failedWith(error, "unanswered"))
    );
  }

  /** The room's first record after `seq`, if one can be found once the writes under way have landed. */
  async #readBack(room: string, seq: number): Promise<LogRecord | undefined> {
    const selector = { seq: seq + 1, next_by_subj: roomSubject(room) };
    try {
      let stored = await this.#api.get(LOG_STREAM, selector);
      if (!stored) {
        await this.#barrier.pass();
        stored = await this.#api.get(LOG_STREAM, selector);
      }
      return stored && decodeRecord(room, stored);
    } catch {
      return delay(this.#conf.nats_retry_ms, undefined);
    }
  }
}
