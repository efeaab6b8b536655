import { failedWith } from "@postroom/broker/error";
import { Reader, type StreamMessage } from "@postroom/broker/jetstream/reader";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { purgeBefore, type StreamInfo, streamInfo } from "@postroom/broker/jetstream/streams";
import type { Connection } from "@postroom/broker/link/connection";
import type { BoardConf } from "../conf.js";
import type { Sessions } from "../session/sessions.js";
import { CAPTURE_STREAM, epochOf, prepareCaptureStream } from "./capture-stream.js";
import type { Dispatcher } from "./dispatcher.js";
import type { LossLedger } from "./loss-ledger.js";
import { intakeSubjects, WRITE_VERBS } from "./subjects.js";

type Run = [StreamMessage, ...StreamMessage[]];

interface Reading {
  readonly connection: Connection;
  readonly reader: Reader;
  /** The batch that was fetched while the one before it was being stored. */
  ahead: StreamMessage[];
}

/**
 * Takes posts from the stream that captures them whether or not a board runs.
 *
 * Every replica reads all of it, in order, and nothing is acknowledged. Each write to a session's record
 * says how far the stream had been read, so a message that comes again, after a crash or to another
 * replica, is known and skipped. What is safely stored is purged, so the stream is only the backlog.
 */
export class CapturedIntake {
  readonly #conf: BoardConf;
  readonly #dispatcher: Dispatcher;
  readonly #sessions: Sessions;
  readonly #ledger: LossLedger;
  #reading: Reading | undefined;
  #epoch = 0;
  #appliedSeq = 0;
  /** When the broker stored the message at `appliedSeq`. */
  #appliedMs = 0;
  #purgedSeq = 0;
  #checkedMs = 0;
  /** Messages in the stream when it was last looked at. */
  backlog = 0;
  /** What the stream captured when it was last looked at. A replica with another conf may have changed that. */
  subjects: readonly string[] = [];

  constructor(conf: BoardConf, dispatcher: Dispatcher, sessions: Sessions, ledger: LossLedger) {
    this.#conf = conf;
    this.#dispatcher = dispatcher;
    this.#sessions = sessions;
    this.#ledger = ledger;
  }

  /** The first round, and the first after a failure, only makes sure of the stream. */
  async round(connection: Connection, signal: AbortSignal): Promise<void> {
    if (this.#reading?.connection !== connection) return this.#attach(connection);
    const reading = this.#reading;
    const { nats_probe_ms, batch_entries_max, batch_bytes_max } = this.#conf;
    try {
      const messages =
        reading.ahead.length > 0 ? reading.ahead : await reading.reader.wait(nats_probe_ms, signal);
      const applying = this.#apply(connection, messages, signal);
      const fetching = reading.reader.take({ messages: batch_entries_max, bytes: batch_bytes_max });
      // Even if the fetch fails, the next round must not overtake this one.
      [reading.ahead] = await Promise.all([fetching, applying]).finally(() => applying);
      const ranDry = messages.length + reading.ahead.length === 0;
      if (performance.now() - this.#checkedMs >= nats_probe_ms) await this.#checkAndPurge(connection, ranDry);
    } catch (error) {
      this.#reading = undefined;
      reading.reader.close();
      // A stream that flushes each message of a burst serves no reader until it is through. That is no
      // fault as long as the next round can attach to it.
      if (!failedWith(error, "unanswered")) throw error;
    }
  }

  /** Takes the messages that have been stored out of the stream, unless it has been made anew since. */
  async purge(connection: Connection): Promise<StreamInfo> {
    const seq = this.#appliedSeq;
    const saved = this.#sessions.saved;
    const info = await streamInfo(connection, CAPTURE_STREAM);
    if (!info || epochOf(info) !== this.#epoch)
      throw new Error(`the stream ${CAPTURE_STREAM} has been deleted`);
    this.subjects = info.config.subjects ?? [];
    await this.#ledger.noteTaken(connection, this.#epoch, seq);
    if (seq !== this.#purgedSeq && saved) {
      await purgeBefore(connection, CAPTURE_STREAM, seq + 1);
      this.#purgedSeq = seq;
    }
    return info;
  }

  async #attach(connection: Connection): Promise<void> {
    const info = await prepareCaptureStream(connection, this.#conf);
    const epoch = epochOf(info);
    if (epoch !== this.#epoch || (await this.#wentBack(connection, info)))
      [this.#epoch, this.#appliedSeq, this.#purgedSeq] = [epoch, 0, 0];
    this.subjects = intakeSubjects(this.#conf.intake_sessions, WRITE_VERBS);
    await this.#ledger.open(connection);
    await this.#ledger.noteGap(connection, epoch, this.#appliedSeq, info.state.first_seq - 1);
    this.#reading = {
      connection,
      reader: await Reader.open(connection, CAPTURE_STREAM, this.#appliedSeq),
      ahead: [],
    };
  }

  /** Whether the stream has lost messages that were applied, and so may have new ones at their seqs. */
  async #wentBack(connection: Connection, { state }: StreamInfo): Promise<boolean> {
    const seq = this.#appliedSeq;
    if (seq === 0 || seq > state.last_seq) return seq > 0;
    const found = await findMessage(connection, CAPTURE_STREAM, { seq, next_by_subj: ">" });
    return found?.seq === seq && found.storedMs !== this.#appliedMs;
  }

  async #apply(
    connection: Connection,
    messages: readonly StreamMessage[],
    signal: AbortSignal,
  ): Promise<void> {
    const epoch = this.#epoch;
    // Noting a gap says that all before it is taken in, so what lies before it is stored first.
    for (const run of unbrokenRuns(messages)) {
      const marked = run.map(({ subject, data, seq, storedMs }) => ({
        subject,
        data,
        mark: { epoch, seq, ms: storedMs },
      }));
      await this.#ledger.noteGap(connection, epoch, this.#appliedSeq, run[0].seq - 1);
      this.#ledger.noteStored(await this.#dispatcher.dispatch(marked, signal));
      const last = run.at(-1) ?? run[0];
      [this.#appliedSeq, this.#appliedMs] = [last.seq, last.storedMs];
    }
  }

  async #checkAndPurge(connection: Connection, ranDry: boolean): Promise<void> {
    this.#checkedMs = performance.now();
    const { first_seq, last_seq, last_ts } = (await this.purge(connection)).state;
    if (ranDry) await this.#ledger.noteGap(connection, this.#epoch, this.#appliedSeq, first_seq - 1);
    this.backlog = last_seq - Math.max(this.#appliedSeq, first_seq - 1);
    const waitedMs = Date.now() - Date.parse(last_ts);
    if (ranDry && this.backlog > 0 && waitedMs > this.#conf.nats_timeout_ms) {
      throw new Error(`${CAPTURE_STREAM} is being read from a broker that lags`);
    }
  }
}

/** The messages, split wherever a seq is missing between two. */
function unbrokenRuns(messages: readonly StreamMessage[]): Run[] {
  const runs: Run[] = [];
  for (const message of messages) {
    const run = runs.at(-1);
    if (run?.at(-1)?.seq === message.seq - 1) run.push(message);
    else runs.push([message]);
  }
  return runs;
}
