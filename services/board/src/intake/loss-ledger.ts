import { API_CODE, BrokerError, failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { alignStream, createStream, findStream, streamInfo } from "@postroom/broker/jetstream/streams";
import { PLACE_WINDOW_NS, storeAfter } from "@postroom/broker/jetstream/writes";
import { checkFormat, type Format, stampOf } from "@postroom/store/format";
import type { Logger } from "pino";
import type { IntakeMark } from "../model/intake-mark.js";
import { parseJson } from "../record/codec.js";
import type { Context } from "../session/context.js";
import type { Sessions } from "../session/sessions.js";
import { CAPTURE_STREAM, epochOf } from "./capture-stream.js";
import { type Balance, balanceShape, corrected, countsAsLost, newerOf, withGap } from "./loss-balance.js";

const LEDGER_FORMAT: Format = { name: "postroom-board-ledger", version: 1 };
const LEDGER_STREAM = "postroom-board-intake-ledger";
const LEDGER_SUBJECT = "postroom.board-replicas.intake-ledger";
const LEDGER_CONFIG = {
  name: LEDGER_STREAM,
  description: stampOf(LEDGER_FORMAT),
  subjects: [LEDGER_SUBJECT],
  storage: "file",
  max_msgs_per_subject: 1,
  // An account may require a bound. The one balance is smaller.
  max_bytes: 4096,
  duplicate_window: PLACE_WINDOW_NS,
} as const;

/**
 * Counts the messages that left the capturing stream before a board had taken them in. A gap in that stream
 * looks the same after a purge as after an overflow, so each purge is noted first. The balance is kept in a
 * stream of its own, which the replicas share, or in memory while the broker will not store it.
 */
export class LossLedger {
  readonly #context: Context;
  readonly #sessions: Sessions;
  readonly #log: Logger;
  #hasStream = false;
  #unstored: Balance | undefined;
  /** The messages that this replica has stored, and that the ledger may still count as lost. */
  readonly #fresh = new Set<IntakeMark>();

  constructor(context: Context, sessions: Sessions, log: Logger) {
    this.#context = context;
    this.#sessions = sessions;
    this.#log = log;
  }

  /** Makes sure of the ledger's stream, and of a balance that fits the capturing stream as it is now. */
  async open(broker: Broker): Promise<void> {
    this.#hasStream = await this.#prepareStream(broker);
    await this.#update(broker, (balance) => fitted(broker, balance));
  }

  /** Another replica may have counted these as lost while they were on their way. The next update takes that back. */
  noteStored(marks: readonly IntakeMark[]): void {
    for (const mark of marks) this.#fresh.add(mark);
  }

  /** Notes that all up to `seq` has been taken in, and may be purged. It also learns of other replicas' counts. */
  noteTaken(broker: Broker, epoch: number, seq: number): Promise<void> {
    return this.#update(broker, async (found) => {
      // An operator purges the ledger to clear the count.
      const balance = found ?? (await fitted(broker, undefined));
      return balance?.epoch === epoch && balance.seq < seq ? { ...balance, seq } : balance;
    });
  }

  /** Counts what nobody took of the messages after `afterSeq`, up to `seq`. Call it before taking a later one. */
  async noteGap(broker: Broker, epoch: number, afterSeq: number, seq: number): Promise<void> {
    if (seq <= afterSeq) return;
    await this.#update(broker, async (balance) => {
      if (balance?.epoch !== epoch || balance.seq >= seq) return balance;
      const takenSeq = Math.max(afterSeq, balance.seq, await this.#newestStored(epoch));
      if (takenSeq >= seq) return { ...balance, seq };
      return withGap(balance, { after: takenSeq, through: seq });
    });
  }

  /** The balance lags behind what a board has stored since its last purge, and only the sessions know of that. */
  async #newestStored(epoch: number): Promise<number> {
    let newestSeq = 0;
    for (const name of await this.#sessions.names()) {
      const mark = await this.#sessions.use(name, async (session) => {
        await session.sync("newest");
        return session.board.intake;
      });
      if (mark?.epoch === epoch) newestSeq = Math.max(newestSeq, mark.seq);
    }
    return newestSeq;
  }

  async #update(
    broker: Broker,
    change: (balance: Balance | undefined) => Promise<Balance | undefined>,
  ): Promise<void> {
    const fresh = [...this.#fresh];
    for (let attempt = 1; ; attempt++) {
      const found = this.#hasStream
        ? await findMessage(broker, LEDGER_STREAM, { last_by_subj: LEDGER_SUBJECT })
        : undefined;
      const stored = found && parseJson(balanceShape, found.data);
      const newer = newerOf(stored, this.#unstored);
      const balance = await change(newer && corrected(newer, fresh));
      if (!balance) return;
      try {
        const message = { subject: LEDGER_SUBJECT, data: JSON.stringify(balance) };
        if (this.#hasStream && balance !== stored) await storeAfter(broker, found?.seq ?? 0, message);
        this.#unstored = this.#hasStream ? undefined : balance;
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
        if (error.failure === "conflict" && attempt < this.#context.conf.write_attempts_max) continue;
        // Posts must go on being taken and purged, which is also what gives a full broker room again.
        this.#unstored = balance;
      }
      const inLedger = this.#unstored ? stored : balance;
      for (const mark of fresh) if (!countsAsLost(inLedger, mark)) this.#fresh.delete(mark);
      return this.#show(balance.lost);
    }
  }

  #show(lost: number): void {
    const more = lost - this.#context.intakeLost;
    this.#context.intakeLost = lost;
    if (more <= 0) return;
    this.#context.metrics.intakeLost.inc(more);
    const cause = "the backlog passed intake_bytes_max or retention_seconds";
    this.#log.warn({ lost, cause }, "NATS messages were lost before the board took them in");
  }

  /** False if the account has no room for it. */
  async #prepareStream(broker: Broker): Promise<boolean> {
    const copies = { num_replicas: this.#context.conf.nats_replicas };
    try {
      const info = await findStream(broker, LEDGER_STREAM);
      const stamp = info?.config.description;
      if (stamp) checkFormat(LEDGER_FORMAT, stamp, `the stream ${LEDGER_STREAM}`);
      if (info) await alignStream(broker, info, copies);
      else await createStream(broker, { ...LEDGER_CONFIG, ...copies });
      return true;
    } catch (error) {
      if (!failedWith(error, "storageFull", API_CODE.subjectsOverlap)) throw error;
      const problem = `${LEDGER_STREAM}: ${error.detail}`;
      this.#log.warn({ problem }, "NATS messages that are lost while the board is down will not be counted");
      return false;
    }
  }
}

/** The balance, or a new one if the capturing stream has been made anew or has gone back. */
async function fitted(broker: Broker, balance: Balance | undefined): Promise<Balance | undefined> {
  const info = await streamInfo(broker, CAPTURE_STREAM);
  if (!info) return balance;
  const [epoch, { first_seq, last_seq }] = [epochOf(info), info.state];
  if (balance?.epoch === epoch && balance.seq <= last_seq) return balance;
  // A stream that is newer than the balance has had no purge. Of any other, nothing is known.
  const seq = balance && balance.epoch !== epoch ? 0 : Math.max(first_seq - 1, 0);
  return { epoch, seq, lost: balance?.lost ?? 0, gaps: [] };
}
