import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../../conf.js";
import type { Commit } from "../layout/commit.js";
import { BrokerError, type JetStreamApi } from "./api.js";
import { progressHeaders } from "./feed.js";
import { decodeRecord, encodeRecord, type LogRecord, type RecordHeader } from "./record.js";
import { LOG_STREAM, roomSubject } from "./subjects.js";

/**
 * Adds a record to a room's subject if its last is still `header.previous`, or gives undefined.
 *
 * A write that got no answer may have landed, or may yet. Sending it again is safe, since one place
 * takes one record; and whichever record turns up in that place settles the matter.
 */
export async function writeRecord(
  api: JetStreamApi,
  conf: ChatConf,
  header: RecordHeader,
  commit: Commit,
): Promise<LogRecord | undefined> {
  const subject = roomSubject(commit.room);
  const data = encodeRecord(header, commit);
  const fields = { "Nats-Expected-Last-Subject-Sequence": header.previous, ...progressHeaders(commit.state) };
  const landedAt = (seq: number): LogRecord => ({ ...header, seq, size: data.length, commit });

  for (let attempt = 1; attempt <= conf.unsure_attempts_max; attempt++) {
    if (attempt > 1) await delay(conf.nats_retry_ms);
    try {
      return landedAt(await api.publish(subject, data, fields));
    } catch (error) {
      if (attempt === 1 && error instanceof BrokerError && !error.unsure) {
        if (error.conflict) return undefined;
        throw error;
      }
    }
    const next = await api
      .get(LOG_STREAM, { seq: header.previous + 1, next_by_subj: subject })
      .then((stored) => stored && decodeRecord(commit.room, stored))
      .catch(() => undefined);
    if (next?.previous === header.previous) return next.id === header.id ? landedAt(next.seq) : undefined;
  }
  throw new Refusal(
    "OUTCOME_UNKNOWN",
    "the broker did not say whether the write landed; retry with the same key",
    {
      room: commit.room,
    },
  );
}
