import { EventEmitter, once } from "node:events";
import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import { isRefusal, limitReached } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { Appended } from "../rules/requests.js";
import type { RoomChange } from "../rules/room.js";
import { Batcher } from "../storage/batcher.js";
import type { ChatStorage, Outcome, RoomCheck } from "../storage/storage.js";
import { warnIfFilling } from "./budget-warning.js";
import { type AppendCommand, type Command, weightOf } from "./commands.js";
import type { CommitTools } from "./commit-batch.js";
import { commitBatch } from "./commit-batch.js";
import type { RetryOrder } from "./retry-order.js";

/** About what a waiting command takes in memory beside its body. */
const COMMAND_BYTES = 512;
/**
 * Idle queues are dropped only once there are this many. Dropping each at once makes the map hold more
 * memory.
 */
const IDLE_QUEUES_MAX = 16_384;

/** While one flush is under way, the next is prepared and sent. */
const FLUSHES_AT_ONCE = 2;
/** What a room costs a flush beside its messages, counted as bytes. */
const ROOM_BYTES = 8 * 1024;

interface Waiting {
  readonly command: Command;
  readonly bytes: number;
  readonly retryOrder: RetryOrder | undefined;
  readonly key: string;
  settle(outcome: unknown): void;
}

interface Queue {
  readonly room: string;
  readonly waiting: Waiting[];
  /** A commit is in flight, or about to start. */
  busy: boolean;
}

/**
 * Runs each room's commands in the order given, with one commit in flight for a room. What arrives
 * meanwhile goes into the next, and the commits of many rooms share a flush. No command is answered before its commit is flushed.
 */
export class Writer {
  readonly #tools: CommitTools;
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #queues = new Map<string, Queue>();
  readonly #starting: Queue[] = [];
  #busyCount = 0;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #pendingBytes = 0;

  constructor(storage: ChatStorage, conf: ChatConf, host: Host) {
    const commits = new Batcher<RoomChange | RoomCheck, Outcome>((writes) => storage.commit(writes), {
      atOnce: FLUSHES_AT_ONCE,
      weightMax: conf.commit_bytes_max,
      weightOf: bytesOf,
    });
    this.#tools = { storage, conf, commit: (write) => commits.add(write) };
    this.#conf = conf;
    this.#host = host;
    sampledGauge(
      host.metrics,
      "postroom_chat_pending_bytes",
      "Writes waiting for a flush.",
      () => this.#pendingBytes,
    );
  }

  /**
   * Runs one command. While `full`, a command with a body is refused. The others are bounded by
   * calls_max.
   */
  async run<Result>(room: string, command: Command<Result>): Promise<Result> {
    if (this.full && command.weight !== undefined) {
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

  /** Queues one of a stream's appends. The stream must stop reading requests while `full`. */
  append(
    room: string,
    command: AppendCommand,
    retryOrder: RetryOrder,
    settle: (outcome: Appended | Error) => void,
  ): void {
    this.#enqueue(room, command, retryOrder, command.key, settle);
  }

  get full(): boolean {
    return this.#pendingBytes >= this.#conf.pending_bytes_max;
  }

  /** Resolves when the writer next stops being `full`. */
  async space(signal: AbortSignal): Promise<void> {
    await once(this.#events, "space", { signal });
  }

  #enqueue(
    room: string,
    command: Command,
    retryOrder: RetryOrder | undefined,
    key: string,
    settle: Waiting["settle"],
  ): void {
    const waiting = { command, retryOrder, key, settle, bytes: COMMAND_BYTES + (command.weight ?? 0) };
    this.#pendingBytes += waiting.bytes;
    const queue = this.#queues.get(room) ?? this.#newQueue(room);
    queue.waiting.push(waiting);
    if (queue.busy) return;
    queue.busy = true;
    this.#busyCount++;
    // The commit starts in a microtask, so that the other appends of the same request frame join it.
    if (this.#starting.push(queue) === 1) {
      queueMicrotask(() => {
        for (const started of this.#starting.splice(0)) this.#commitNext(started);
      });
    }
  }

  #newQueue(room: string): Queue {
    if (this.#queues.size - this.#busyCount >= IDLE_QUEUES_MAX) {
      for (const [name, { busy }] of this.#queues) if (!busy) this.#queues.delete(name);
    }
    const queue = { room, waiting: [], busy: false };
    this.#queues.set(room, queue);
    return queue;
  }

  #commitNext(queue: Queue): void {
    const { room } = queue;
    let batch: Waiting[] = [];
    while (batch.length === 0 && queue.waiting.length > 0) batch = this.#takeBatch(room, queue.waiting);
    if (batch.length === 0) {
      queue.busy = false;
      this.#busyCount--;
      return;
    }
    const commands = batch.map(({ command }) => command);
    commitBatch(this.#tools, room, commands).then(
      ({ results, before, after }) => {
        if (after) warnIfFilling(this.#host.log, this.#conf, room, before, after);
        for (let index = 0; index < batch.length; index++)
          this.#settle(batch[index] as Waiting, results[index]);
        this.#commitNext(queue);
      },
      (error: unknown) => {
        const retryable = isRefusal(error, "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN", "CHAT_RETRY");
        for (const waiting of batch) {
          if (retryable) waiting.retryOrder?.failed(room, waiting.key);
          this.#settle(waiting, error);
        }
        this.#commitNext(queue);
      },
    );
  }

  #takeBatch(room: string, queue: Waiting[]): Waiting[] {
    let count = 0;
    for (let bytes = 0; count < queue.length && bytes < this.#conf.commit_bytes_max; count++) {
      if (count > 0 && (queue[0]?.command.alone || queue[count]?.command.alone)) break;
      bytes += queue[count]?.bytes ?? 0;
    }
    return queue.splice(0, count).filter((waiting) => {
      const refusal = waiting.retryOrder?.refusalFor(room, waiting.key);
      if (refusal) this.#settle(waiting, refusal);
      return !refusal;
    });
  }

  #settle(waiting: Waiting, outcome: unknown): void {
    const wasFull = this.full;
    this.#pendingBytes -= waiting.bytes;
    if (wasFull && !this.full) this.#events.emit("space");
    waiting.settle(outcome);
  }
}

function bytesOf(write: RoomChange | RoomCheck): number {
  if (!("messages" in write)) return ROOM_BYTES;
  const others = ROOM_BYTES + write.cursors.length * COMMAND_BYTES;
  return write.messages.reduce((sum, message) => sum + COMMAND_BYTES + weightOf(message), others);
}
