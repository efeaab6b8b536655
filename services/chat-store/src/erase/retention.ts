import { setTimeout as delay } from "node:timers/promises";
import { sampledGauge } from "@postroom/server/metrics";
import { Turns } from "@postroom/server/rpc/turns";
import type { Host } from "@postroom/server/service";
import { isRefusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { Counter } from "prom-client";
import type { ChatConf } from "../conf.js";
import { liveRoom } from "../read/existing-room.js";
import { firstSeqSince } from "../read/seek.js";
import { retentionOf, withSlack } from "../rules/retention.js";
import type { RoomState } from "../rules/room-state.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Amount } from "../write/erasing-commands.js";
import { raiseOldest, underRetention } from "../write/retention-commands.js";
import type { Writer } from "../write/writer.js";
import { NOTHING, RoomEraser, sum } from "./room-eraser.js";

const ROOMS_PER_LOOK = 256;
const ROOMS_AT_ONCE = 32;
/** A room with more waits for the next look, so that it does not hold up the others. */
const TRIMMED_PER_VISIT = 65_536;
/** Every look must list the resting rooms to get past them. Beyond this many, a room gets no slack. */
const RESTING_MAX = 4096;
/** The rest of a room that keeps failing doubles, up to this many times retention_interval_ms. */
const BACKOFF_MAX = 64;

/** A room that looks pass over for now. */
interface Rest {
  /** By `performance.now`. */
  readonly untilMs: number;
  /** Visits in a row that failed. */
  readonly failures: number;
}

/**
 * Trims the messages that are past their room's retention. Every replica does so, with no lease: a trim that another
 * has made already writes nothing.
 */
export class Retention {
  readonly #storage: ChatStorage;
  readonly #writer: Writer;
  readonly #conf: ChatConf;
  readonly #log: Logger;
  readonly #trimmed: Counter;
  readonly #rests = new Map<string, Rest>();
  readonly #turns = new Turns();
  readonly #closing = new AbortController();
  readonly #running: Promise<void> | undefined;

  constructor(storage: ChatStorage, writer: Writer, conf: ChatConf, { log, metrics }: Host) {
    this.#storage = storage;
    this.#writer = writer;
    this.#conf = conf;
    this.#log = log;
    this.#trimmed = new Counter({
      name: "postroom_chat_retention_trimmed_total",
      help: "Messages that this replica has trimmed for their age.",
      registers: [metrics],
    });
    sampledGauge(
      metrics,
      "postroom_chat_retention_failing_rooms",
      "Rooms that are past their retention, and whose latest trim failed.",
      () => [...this.#rests.values()].filter(({ failures }) => failures > 0).length,
    );
    this.#running = conf.allow_erase ? this.#run() : undefined;
  }

  /** A trim that is under way stops at its next step. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    let isFailing = false;
    while (await delay(this.#conf.retention_interval_ms, true, { signal }).catch(() => false)) {
      try {
        for (let more = true; more && !signal.aborted; ) more = await this.#look();
        isFailing = false;
      } catch (error) {
        // An outage shows in the health, and needs no line here.
        if (isFailing || isRefusal(error, "STORE_UNAVAILABLE")) continue;
        isFailing = true;
        this.#log.error(
          { problem: messageOf(error) },
          "the rooms that are past their retention cannot be listed",
        );
      }
    }
  }

  /** Gives whether there is more to do at once. */
  async #look(): Promise<boolean> {
    const { retention_ms: retentionMs, retention_slack_ms_max: slackMsMax } = this.#conf;
    const limit = ROOMS_PER_LOOK + this.#rests.size;
    const listed = await this.#storage.expiredRooms(Date.now(), withSlack(retentionMs, slackMsMax), limit);
    const nowMs = performance.now();
    const isResting = (name: string): boolean => (this.#rests.get(name)?.untilMs ?? 0) > nowMs;
    const expired = new Set(listed);
    for (const name of this.#rests.keys()) if (!expired.has(name)) this.#rests.delete(name);

    const due = listed.filter((name) => !isResting(name));
    const unfinished = await pLimit(ROOMS_AT_ONCE).map(due.slice(0, ROOMS_PER_LOOK), async (name) => {
      try {
        const restMs = await this.#visit(name);
        this.#rests.set(name, { untilMs: nowMs + restMs, failures: 0 });
        return restMs === 0;
      } catch (error) {
        this.#rests.set(name, this.#restAfterFailure(name, error));
        return false;
      }
    });
    return due.length >= ROOMS_PER_LOOK || unfinished.includes(true);
  }

  /** Trims what is due, and gives how long the room may then be passed over. That is 0 if more is due. */
  async #visit(name: string): Promise<number> {
    const { retention_interval_ms: intervalMs, retention_slack_ms_max: slackMsMax } = this.#conf;
    await this.#turn(name);
    const room = await liveRoom(this.#storage, name);
    const retentionMs = room ? retentionOf(room.state, this.#conf) : 0;
    if (!room || retentionMs === 0) return intervalMs;
    const { state } = room;
    const nowMs = Date.now();
    const earlyMs = withSlack(retentionMs, slackMsMax) - (nowMs - state.oldestMs);
    if (earlyMs > 0 && this.#rests.size < RESTING_MAX)
      return Math.max(intervalMs, Math.min(earlyMs, slackMsMax));

    const lastExpiredSeq = (await firstSeqSince(room, nowMs - retentionMs)) - 1;
    const throughSeq = Math.min(lastExpiredSeq, state.firstSeq + TRIMMED_PER_VISIT - 1);
    if (throughSeq >= state.firstSeq) await this.#trim(name, state, throughSeq);
    if (throughSeq < lastExpiredSeq) return 0;
    if (throughSeq < state.headSeq) await this.#writer.run(name, raiseOldest(name));
    return intervalMs;
  }

  async #trim(name: string, state: RoomState, throughSeq: number): Promise<void> {
    const writer: Pick<Writer, "run"> = {
      run: (room, command) => this.#writer.run(room, underRetention(state, command)),
    };
    let total = NOTHING;
    const manner = {
      dryRun: false,
      pace: { turn: () => this.#turn(name) },
      counted(part: Amount): void {
        total = sum(total, part);
      },
    };
    try {
      await new RoomEraser(this.#storage, writer, this.#conf).trim(name, state, throughSeq, manner);
    } finally {
      const { count: messages, bytes } = total;
      const fields = { room: name, messages, bytes, retention_ms: retentionOf(state, this.#conf) };
      this.#trimmed.inc(messages);
      if (messages > 0) this.#log.info(fields, "trimmed a room");
    }
  }

  /** Only the first failure in a row is logged. A lost race, an outage and a stop are not the room's failures. */
  #restAfterFailure(name: string, error: unknown): Rest {
    const isPassing =
      this.#closing.signal.aborted ||
      isRefusal(error, "CHAT_RETRY", "ROOM_NOT_FOUND", "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN");
    const failures = (this.#rests.get(name)?.failures ?? 0) + (isPassing ? 0 : 1);
    if (!isPassing && failures === 1)
      this.#log.error(
        { room: name, problem: messageOf(error) },
        "a room is past its retention, and cannot be trimmed",
      );
    const restMs = this.#conf.retention_interval_ms * Math.min(2 ** failures, BACKOFF_MAX);
    return { untilMs: performance.now() + restMs, failures };
  }

  async #turn(room: string): Promise<void> {
    await this.#turns.next({ lane: "bulk", group: room });
    this.#closing.signal.throwIfAborted();
  }
}
