import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { RoomDraft } from "../rules/draft.js";
import type { RoomChange } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage, Outcome, RoomCheck } from "../storage/storage.js";
import type { Command } from "./commands.js";

/** Each load can hold a block of rows in memory. */
const LOADS_AT_ONCE = 64;

export interface CommitTools {
  readonly storage: ChatStorage;
  readonly conf: ChatConf;
  /** Commits one room's write, together with those of other rooms. */
  commit(write: RoomChange | RoomCheck): Promise<Outcome>;
}

export interface Committed {
  /** For each command, its result or its Refusal. */
  readonly results: unknown[];
  readonly before: RoomState | undefined;
  readonly after: RoomState | undefined;
}

/**
 * Decides commands against a room and commits them as one change. The first attempt is hasty: it takes any view of
 * the room, and takes keys for new where it may, since the commit checks both. Later ones read all afresh.
 */
export async function commitBatch(
  { storage, conf, commit }: CommitTools,
  name: string,
  commands: readonly Command[],
): Promise<Committed> {
  let fullInboxes: Set<string> | undefined;
  for (let attempt = 0; attempt <= conf.commit_attempts_max; attempt++) {
    // The pauses start at a millisecond, and with the shipped conf add up to more than another replica's turn.
    if (attempt > 1) await delay((attempt / 2) ** 2);
    const hasty = attempt === 0;
    const room = await storage.room(name, hasty ? 0 : undefined);
    const before = room?.state;
    const check = { room: name, version: before?.version ?? 0 };
    const facts: unknown[] = [];
    for (let next = 0; room && next < commands.length; ) {
      const loads: Array<Promise<unknown>> = [];
      next = startLoads(room, commands, hasty, next, facts, loads);
      if (loads.length > 0) await Promise.all(loads);
    }
    if (room?.state !== before) {
      // The facts may be of two versions. The check loses, which asks for this replica's turn at the room.
      await commit(check);
      continue;
    }
    const draft = new RoomDraft(name, before, Date.now(), conf, fullInboxes);
    const results = commands.map((command, index) => decide(command, draft, facts[index]));
    // A refused append reaches no commit, and may be the retry of one that is stored.
    if (hasty && results.some((result) => result instanceof Refusal)) continue;
    const change = draft.change();
    const outcome = await commit(change ?? check);
    if (outcome === "stored") return { results, before, after: change?.state ?? before };
    if (outcome instanceof Refusal) throw outcome;
    if (outcome !== "conflict") fullInboxes = new Set([...(fullInboxes ?? []), ...outcome.fullInboxes]);
  }
  const [row, limit] = ["commit_attempts_max", conf.commit_attempts_max];
  const problem = `rival writers to ${quote(name)} won every attempt; ${row} is ${limit}`;
  throw new Refusal("CHAT_RETRY", problem, { room: name, row, limit });
}

/** Starts the next few loads, and gives the index of the first command that it did not reach. */
function startLoads(
  room: RoomView,
  commands: readonly Command[],
  hasty: boolean,
  from: number,
  facts: unknown[],
  loads: Array<Promise<unknown>>,
): number {
  let next = from;
  while (next < commands.length && loads.length < LOADS_AT_ONCE) {
    const index = next++;
    const load = commands[index]?.load?.(room, hasty)?.then(
      (fact) => {
        facts[index] = fact;
      },
      (error: unknown) => {
        // Damage refuses only the command that needs the damaged entry. An outdated view fails the commit.
        if (!isRefusal(error, "STORE_CORRUPT", "CHAT_RETRY")) throw error;
        facts[index] = error;
      },
    );
    if (load) loads.push(load);
  }
  return next;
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
