import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { rivalsWon } from "../rules/checks.js";
import { RoomDraft } from "../rules/draft.js";
import type { RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Command } from "./commands.js";

/** Each load can hold a block of rows in memory. */
const LOADS_AT_ONCE = 32;

export interface Committed {
  /** For each command, its result or its Refusal. */
  readonly outcomes: unknown[];
  readonly before: RoomState | undefined;
  readonly after: RoomState | undefined;
}

/** Decides commands against a room and commits them as one change, deciding again if a rival wrote first. */
export async function commitBatch(
  storage: ChatStorage,
  conf: ChatConf,
  name: string,
  commands: readonly Command[],
): Promise<Committed> {
  // An outdated view is safe to start from, because the compare-and-set then fails.
  let room = storage.roomAtHand?.(name) ?? (await storage.roomOrMarker(name, 0));
  let current = false;
  for (let attempt = 0; attempt < conf.commit_attempts_max; ) {
    const before = room?.state;
    const facts: unknown[] = [];
    for (let next = 0; room && next < commands.length; ) {
      const loads: Array<Promise<unknown>> = [];
      next = startLoads(room, commands, next, facts, loads);
      if (loads.length > 0) await Promise.all(loads);
    }
    // The view took in a rival's commit meanwhile, so the facts may be of two versions.
    if (room?.state !== before) {
      attempt++;
      continue;
    }
    const draft = new RoomDraft(name, before, Date.now(), conf);
    const outcomes = commands.map((command, index) => decide(command, draft, facts[index]));
    const change = draft.change();

    if (change) {
      if (await storage.commit(change)) return { outcomes, before, after: change.state };
      room = await storage.roomOrMarker(name, change.state.version);
      current = false;
      attempt++;
    } else {
      // With nothing to commit, no compare-and-set checks the view. So it is compared with a current one.
      if (!current) room = await storage.roomOrMarker(name);
      if (current || room?.state.version === before?.version) return { outcomes, before, after: before };
      current = true;
    }
  }
  throw rivalsWon(quote(name), conf.commit_attempts_max, { room: name });
}

/** Starts the next few loads, and gives the index of the first command that it did not reach. */
function startLoads(
  room: RoomView,
  commands: readonly Command[],
  from: number,
  facts: unknown[],
  loads: Array<Promise<unknown>>,
): number {
  let next = from;
  while (next < commands.length && loads.length < LOADS_AT_ONCE) {
    const index = next++;
    const load = commands[index]?.load?.(room)?.then(
      (fact) => {
        facts[index] = fact;
      },
      (error: unknown) => {
        // Damage refuses only the command that needs the damaged entry.
        if (!isRefusal(error, "STORE_CORRUPT")) throw error;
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
