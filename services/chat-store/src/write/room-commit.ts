import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { RoomDraft } from "../rules/draft.js";
import type { RoomChange } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { Eventual } from "../storage/eventual.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage, Outcome, RoomCheck } from "../storage/storage.js";
import type { Command } from "./commands.js";

/** Each load can hold a block of rows in memory. */
const LOADS_AT_ONCE = 64;

interface Queued {
  readonly command: Command;
}

/**
 * Some commands to one room, on their way to being committed as one change. The first attempt is hasty: it takes any
 * view of the room, and takes keys for new where it may, since the commit checks both. Later ones read all afresh.
 */
export class RoomCommit {
  /** The room as the latest attempt found it, and what that asks of the store. */
  before: RoomState | undefined;
  write!: RoomChange | RoomCheck;
  /** For each command, its result or its Refusal. They hold only once the write is stored. */
  results: unknown[] | undefined;
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #room: string;
  readonly #queued: readonly Queued[];
  #attempts = 0;
  #fullInboxes: Set<string> | undefined;

  constructor(storage: ChatStorage, conf: ChatConf, room: string, queued: readonly Queued[]) {
    this.#storage = storage;
    this.#conf = conf;
    this.#room = room;
    this.#queued = queued;
  }

  /** Makes the next attempt's `write`. It gives no promise if all that the rules need is at hand, and it may throw. */
  attempt(): Eventual<void> {
    const earlier = this.#attempts++;
    if (earlier > this.#conf.commit_attempts_max) throw this.#lostEveryAttempt();
    // The pauses start at a millisecond, and with the shipped conf add up to more than another replica's turn.
    const room =
      earlier > 1
        ? delay((earlier / 2) ** 2).then(() => this.#storage.room(this.#room))
        : this.#storage.room(this.#room, earlier === 0 ? 0 : undefined);
    return room instanceof Promise ? room.then((found) => this.#start(found)) : this.#start(room);
  }

  /** Whether the store's answer to `write` settles the commands. If not, make another attempt. */
  isSettledBy(outcome: Exclude<Outcome, Refusal>): boolean {
    if (typeof outcome === "object")
      this.#fullInboxes = new Set([...(this.#fullInboxes ?? []), ...outcome.fullInboxes]);
    return outcome === "stored" && this.results !== undefined;
  }

  get #hasty(): boolean {
    return this.#attempts === 1;
  }

  #start(room: RoomView | undefined): Eventual<void> {
    this.before = room?.state;
    return this.#load(room, new Array(this.#queued.length), 0);
  }

  #load(room: RoomView | undefined, facts: unknown[], from: number): Eventual<void> {
    let loads: Array<Promise<void>> | undefined;
    let next = from;
    for (; room && next < facts.length && loads?.length !== LOADS_AT_ONCE; next++) {
      const fact = this.#queued[next]?.command.load?.(room, this.#hasty);
      if (fact instanceof Promise) {
        loads ??= [];
        loads.push(keep(fact, facts, next));
      } else facts[next] = fact;
    }
    return loads ? Promise.all(loads).then(() => this.#load(room, facts, next)) : this.#decide(room, facts);
  }

  #decide(room: RoomView | undefined, facts: unknown[]): Eventual<void> {
    const { before } = this;
    // If the room has moved on, the facts may be of two versions. A check loses, and asks for this replica's turn.
    const draft =
      room?.state === before
        ? new RoomDraft(this.#room, before, Date.now(), this.#conf, this.#fullInboxes)
        : undefined;
    this.results = draft && this.#queued.map(({ command }, index) => decide(command, draft, facts[index]));
    // A refused append reaches no commit, and may be the retry of one that is stored.
    if (this.#hasty && this.results?.some(isRefused)) return this.attempt();
    this.write = draft?.change() ?? { room: this.#room, version: before?.version ?? 0 };
  }

  #lostEveryAttempt(): Refusal {
    const [row, limit] = ["commit_attempts_max", this.#conf.commit_attempts_max];
    const problem = `rival writers to ${quote(this.#room)} won every attempt; ${row} is ${limit}`;
    return new Refusal("CHAT_RETRY", problem, { room: this.#room, row, limit });
  }
}

async function keep(loading: Promise<unknown>, facts: unknown[], index: number): Promise<void> {
  try {
    facts[index] = await loading;
  } catch (error) {
    // Damage refuses only the command that needs the damaged entry. An outdated view fails the commit.
    if (!isRefusal(error, "STORE_CORRUPT", "CHAT_RETRY")) throw error;
    facts[index] = error;
  }
}

function decide(command: Command, draft: RoomDraft, fact: unknown): unknown {
  if (fact instanceof Refusal) return fact;
  try {
    return command.decide(draft, fact);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

function isRefused(result: unknown): boolean {
  return result instanceof Refusal;
}
