import { EventEmitter, once } from "node:events";
import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import { isRefusal, limitReached } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { Appended } from "../rules/draft.js";
import type { ChatStorage } from "../storage/storage.js";
import { warnIfFilling } from "./budget-warning.js";
import type { AppendCommand, Command } from "./commands.js";
import { commitBatch } from "./commit-batch.js";
import type { Lane } from "./lane.js";

/** About what a waiting command takes in memory beside its body. */
const COMMAND_BYTES = 512;

interface Waiting {
  readonly command: Command;
  readonly bytes: number;
  readonly lane: Lane | undefined;
  readonly key: string;
  settle(outcome: unknown): void;
}

/**
 * Runs each room's commands in the order given, with one commit in flight for a room. What arrives
 * meanwhile goes into the next. No command is answered before its commit is flushed.
 */
export class Writer {
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #queues = new Map<string, Waiting[]>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #pendingBytes = 0;

  constructor(storage: ChatStorage, conf: ChatConf, host: Host) {
    this.#storage = storage;
    this.#conf = conf;
    this.#host = host;
    sampledGauge(
      host.metrics,
      "postroom_chat_pending_bytes",
      "Writes waiting for a flush.",
      () => this.#pendingBytes,
    );
  }

  /** Runs one command. One with a body is refused at once if too much is waiting; calls_max bounds the rest. */
  async run<Result>(room: string, command: Command<Result>): Promise<Result> {
    if (this.full && command.bodyBytes !== undefined) {
      throw limitReached(
        "pending_bytes_max",
        this.#conf.pending_bytes_max,
        "too much is waiting for a flush",
      );
    }
    const outcome = await new Promise((settle) => this.#enqueue(room, command, undefined, "", settle));
    if (outcome instanceof Error) throw outcome;
    return outcome as Result;
  }

  /** Queues one of a stream's appends. The stream holds back while `full`. */
  append(
    room: string,
    command: AppendCommand,
    lane: Lane,
    settle: (outcome: Appended | Error) => void,
  ): void {
    this.#enqueue(room, command, lane, command.key, settle);
  }

  get full(): boolean {
    return this.#pendingBytes >= this.#conf.pending_bytes_max;
  }

  /** Resolves when some waiting commands have been answered. */
  async progress(signal: AbortSignal): Promise<void> {
    await once(this.#events, "progress", { signal });
  }

  #enqueue(
    room: string,
    command: Command,
    lane: Lane | undefined,
    key: string,
    settle: Waiting["settle"],
  ): void {
    const waiting = { command, lane, key, settle, bytes: COMMAND_BYTES + (command.bodyBytes ?? 0) };
    this.#pendingBytes += waiting.bytes;
    const queue = this.#queues.get(room);
    if (queue) queue.push(waiting);
    else void this.#drain(room, [waiting]);
  }

  async #drain(room: string, queue: Waiting[]): Promise<void> {
    this.#queues.set(room, queue);
    // The rest of the frame that brought the first command joins its batch.
    await undefined;
    while (queue.length > 0) {
      const batch = this.#takeBatch(room, queue);
      try {
        const commands = batch.map(({ command }) => command);
        if (commands.length > 0) {
          const { outcomes, before, after } = await commitBatch(this.#storage, this.#conf, room, commands);
          if (after) warnIfFilling(this.#host.log, this.#conf, room, before, after);
          for (const [index, waiting] of batch.entries()) this.#settle(waiting, outcomes[index]);
        }
      } catch (error) {
        const retryable = isRefusal(error, "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN", "CHAT_RETRY");
        for (const waiting of batch) {
          if (retryable) waiting.lane?.failed(room, waiting.key);
          this.#settle(waiting, error);
        }
      }
      this.#events.emit("progress");
    }
    this.#queues.delete(room);
  }

  #takeBatch(room: string, queue: Waiting[]): Waiting[] {
    let count = 0;
    for (let bytes = 0; count < queue.length && bytes < this.#conf.commit_bytes_max; count++) {
      bytes += queue[count]?.bytes ?? 0;
    }
    return queue.splice(0, count).filter((waiting) => {
      const obstacle = waiting.lane?.obstacle(room, waiting.key);
      if (obstacle) this.#settle(waiting, obstacle);
      return !obstacle;
    });
  }

  #settle(waiting: Waiting, outcome: unknown): void {
    this.#pendingBytes -= waiting.bytes;
    waiting.settle(outcome);
  }
}
