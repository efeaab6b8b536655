import { EventEmitter, once } from "node:events";
import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import { noteCaller, traceShared } from "@postroom/server/tracing";
import { isRefusal, limitReached, Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { Appended } from "../rules/requests.js";
import { Gatherer } from "../storage/batcher.js";
import type { ChatStorage, Outcome } from "../storage/storage.js";
import { warnIfFilling } from "./budget-warning.js";
import { type AppendCommand, type Command, weightOf } from "./commands.js";
import type { RetryOrder } from "./retry-order.js";
import { RoomCommit } from "./room-commit.js";

/** About what a waiting command takes in memory beside its body. */
const COMMAND_BYTES = 512;
/**
 * Idle queues are dropped only once there are this many. Dropping each at once makes the map hold more
 * memory.
 */
const IDLE_QUEUES_MAX = 16_384;

/** While one flush is under way, the next is prepared and sent. */
const FLUSHES_AT_ONCE = 2;
/** What a room costs a flush beside its messages and cursors, counted as bytes. */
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

interface Flight {
  readonly queue: Queue;
  readonly batch: readonly Waiting[];
  readonly commit: RoomCommit;
}

/**
 * Runs each room's commands in the order given, with one commit in flight for a room. What arrives
 * meanwhile goes into the next, and the commits of many rooms share a flush. No command is answered before its commit is flushed.
 */
export class Writer {
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #queues = new Map<string, Queue>();
  readonly #starting: Queue[] = [];
  #busyCount = 0;
  readonly #flushes: Gatherer<Flight>;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #pendingBytes = 0;

  constructor(storage: ChatStorage, conf: ChatConf, host: Host) {
    this.#flushes = new Gatherer((flights) => this.#flush(flights), {
      atOnce: FLUSHES_AT_ONCE,
      weightMax: conf.commit_bytes_max,
      weightOf: bytesOf,
    });
    this.#storage = storage;
    this.#conf = conf;
    this.#host = host;
    sampledGauge(
      host.metrics,
      "postroom_chat_pending_bytes",
      "Writes waiting for a flush, of pending_bytes_max.",
      () => this.#pendingBytes,
    );
  }

  /**
   * Runs one command. While `full`, a command with a body is refused. The others are bounded by
   * calls_max.
   */
  run<Result>(room: string, command: Command<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const { pending_bytes_max: limit } = this.#conf;
      if (this.full && command.weight !== undefined)
        throw limitReached("pending_bytes_max", limit, "too much is waiting for a flush");
      noteCaller(command);
      this.#enqueue(room, command, undefined, "", (outcome) =>
        outcome instanceof Error ? reject(outcome) : resolve(outcome as Result),
      );
    });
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
    if (this.#starting.push(queue) === 1) queueMicrotask(this.#startAll);
  }

  #newQueue(room: string): Queue {
    if (this.#queues.size - this.#busyCount >= IDLE_QUEUES_MAX) {
      for (const [name, { busy }] of this.#queues) if (!busy) this.#queues.delete(name);
    }
    const queue = { room, waiting: [], busy: false };
    this.#queues.set(room, queue);
    return queue;
  }

  readonly #startAll = (): void => {
    for (const queue of this.#starting.splice(0)) this.#commitNext(queue);
  };

  #commitNext(queue: Queue): void {
    let batch: Waiting[] | undefined;
    while (!batch?.length && queue.waiting.length > 0) batch = this.#takeBatch(queue);
    if (batch?.length) {
      this.#attempt({ queue, batch, commit: new RoomCommit(this.#storage, this.#conf, queue.room, batch) });
    } else {
      queue.busy = false;
      this.#busyCount--;
    }
  }

  #takeBatch({ room, waiting: queue }: Queue): Waiting[] {
    let count = 0;
    for (let bytes = 0; count < queue.length && bytes < this.#conf.commit_bytes_max; count++) {
      if (count > 0 && (queue[0]?.command.alone || queue[count]?.command.alone)) break;
      bytes += queue[count]?.bytes ?? 0;
    }
    const batch = queue.splice(0, count);
    if (!batch.some(mayOvertake)) return batch;
    return batch.filter((waiting) => {
      const refusal = waiting.retryOrder?.refusalFor(room, waiting.key);
      if (refusal) this.#settle(waiting, refusal);
      return !refusal;
    });
  }

  #attempt(flight: Flight): void {
    try {
      const deciding = flight.commit.attempt();
      if (!deciding) this.#flushes.add(flight);
      else {
        traceShared(
          "store load",
          () => commandsOf(flight),
          () => deciding,
        ).then(
          () => this.#flushes.add(flight),
          (error: unknown) => this.#fail(flight, error),
        );
      }
    } catch (error) {
      // Not at once, or a long queue of failures would fill the stack.
      queueMicrotask(() => this.#fail(flight, error));
    }
  }

  async #flush(flights: readonly Flight[]): Promise<void> {
    let outcomes: Outcome[];
    try {
      outcomes = await traceShared(
        "store commit",
        () => flights.flatMap(commandsOf),
        () => this.#storage.commit(flights.map(({ commit }) => commit.write)),
      );
    } catch (error) {
      for (const flight of flights) this.#fail(flight, error);
      return;
    }
    flights.forEach((flight, index) => {
      const outcome = outcomes[index] as Outcome;
      if (outcome instanceof Refusal) this.#fail(flight, outcome);
      else if (flight.commit.isSettledBy(outcome)) this.#answer(flight);
      else this.#attempt(flight);
    });
  }

  #answer({ queue, batch, commit: { results, before, write } }: Flight): void {
    if ("state" in write) warnIfFilling(this.#host.log, this.#conf, queue.room, before, write.state);
    for (let index = 0; index < batch.length; index++)
      this.#settle(batch[index] as Waiting, results?.[index]);
    this.#commitNext(queue);
  }

  #fail({ queue, batch }: Flight, error: unknown): void {
    const retryable = isRefusal(error, "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN", "CHAT_RETRY");
    for (const waiting of batch) {
      if (retryable) waiting.retryOrder?.failed(queue.room, waiting.key);
      this.#settle(waiting, error);
    }
    this.#commitNext(queue);
  }

  #settle(waiting: Waiting, outcome: unknown): void {
    const wasFull = this.full;
    this.#pendingBytes -= waiting.bytes;
    if (wasFull && !this.full) this.#events.emit("space");
    waiting.settle(outcome);
  }
}

/** It weighs the write and not the commands, since one small command can make thousands of cursors. */
function bytesOf({ commit: { write } }: Flight): number {
  if (!("messages" in write)) return ROOM_BYTES;
  let bytes = ROOM_BYTES + write.cursors.length * COMMAND_BYTES;
  for (const message of write.messages) bytes += COMMAND_BYTES + weightOf(message);
  return bytes;
}

function commandsOf({ batch }: Flight): Command[] {
  return batch.map(({ command }) => command);
}

function mayOvertake({ retryOrder }: Waiting): boolean {
  return retryOrder?.awaitsAny === true;
}
