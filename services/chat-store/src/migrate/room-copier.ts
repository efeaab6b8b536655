import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { storedBytes } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import pLimit from "p-limit";
import type { RoomState } from "../rules/room-state.js";
import { Batcher } from "../storage/batcher.js";
import type { Job } from "../storage/compactor.js";
import { orElse } from "../storage/eventual.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage, Outcome, StagedRoom } from "../storage/storage.js";
import { countersOfCopy, digestOf, RoomDigest } from "./room-pages.js";
import { type CopyStep, ITEM_BYTES, stepsOf } from "./room-steps.js";

/** Any number of rooms up to this size may be in memory. Larger ones take turns. */
const SMALL_BYTES_MAX = 128 * 1024;
const LARGE_ROOMS_AT_ONCE = 4;
const COMMIT_BYTES_MAX = 2 * 1024 * 1024;

/** Copies rooms into a store, each whole or not at all, and reads them back. */
export class RoomCopier {
  readonly #target: ChatStorage;
  readonly #job: Job;
  readonly #largeRooms = pLimit(LARGE_ROOMS_AT_ONCE);
  readonly #commits: Batcher<CopyStep, Outcome>;

  constructor(target: ChatStorage, job: Job) {
    this.#target = target;
    this.#job = job;
    this.#commits = new Batcher((steps) => target.commit(steps.map(({ change }) => change)), {
      atOnce: 2,
      weightMax: COMMIT_BYTES_MAX,
      weightOf: ({ bytes }) => bytes + ITEM_BYTES,
    });
  }

  /** A room that an earlier run has copied is only checked. STORE_CORRUPT is always about the source. */
  copy(room: RoomView): Promise<void> {
    const work = async (): Promise<void> => {
      await this.#job.turn();
      const isThere = await orElse(this.#target.room(room.name), blameTarget);
      const state = await countersOfCopy(room);
      const digest = await (isThere ? digestOf(room, state) : this.#write(room, state));
      if (!(await this.#matches(room, digest).catch(blameTarget)))
        throw new Error(`the copy of the room ${quote(room.name)} differs from the source`);
    };
    return isSmall(room.state) ? work() : this.#largeRooms(work);
  }

  /** Gives the digest of what was read. A room of one step shares its flush with others, and any other is staged. */
  async #write(room: RoomView, state: RoomState): Promise<string> {
    const digest = new RoomDigest(state);
    let staged: StagedRoom | undefined;
    try {
      for await (const step of stepsOf(room, state, digest)) {
        await this.#job.turn();
        if (!step.isLast) staged ??= this.#target.stage(room.name);
        if (staged) await staged.add(step.change).catch(blameTarget);
        else checkOutcome(await this.#commits.add(step));
        this.#job.processed(step.bytes);
      }
      if (staged) checkOutcome(await staged.publish());
    } finally {
      await staged?.discard();
    }
    return digest.finish();
  }

  async #matches(room: RoomView, digest: string): Promise<boolean> {
    const copy = await this.#target.room(room.name);
    if (!copy || (await digestOf(copy)) !== digest) return false;
    for await (const keys of room.trimmedKeys()) {
      const seqs = await Promise.all(keys.map(([standIn]) => copy.seqOfKey(standIn)));
      if (keys.some(([, seq], at) => seq !== seqs[at])) return false;
    }
    return true;
  }
}

function isSmall(state: RoomState): boolean {
  // A trimmed message still has a key.
  const items = state.headSeq + state.cursorCount + state.deletedCount;
  return storedBytes(state) + state.metadataBytes + items * ITEM_BYTES <= SMALL_BYTES_MAX;
}

/** After a conflict the room may be there all the same, from a write of a killed run that landed late. The check decides. */
function checkOutcome(outcome: Outcome): void {
  if (outcome instanceof Refusal) blameTarget(outcome);
  if (typeof outcome !== "string")
    throw new Error(`the inbox of ${quote(outcome.fullInboxes[0] ?? "")} is full`);
}

function blameTarget(error: unknown): never {
  throw isRefusal(error, "STORE_CORRUPT") ? new Error(`the copy is damaged: ${error.detail}`) : error;
}
