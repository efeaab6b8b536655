import { randomInt } from "node:crypto";
import { importedAfter } from "../../rules/erasure.js";
import { changedMembers, countersOnly, type RoomChange } from "../../rules/room.js";
import { emptyRoom } from "../../rules/room-state.js";
import { Batcher } from "../batcher.js";
import type { Outcome, StagedRoom } from "../storage.js";
import { bigintArray } from "./arrays.js";
import { contentsOf, tracedBy } from "./contents.js";
import type { Database } from "./database.js";
import { unavailable } from "./link.js";
import { IMPORT_LOST, type RoomReader } from "./room-reader.js";
import type { RoomWriter, Write } from "./room-writer.js";
import { KEEP_STAGED_ROOMS } from "./sql/sweep.js";
import { DISCARD_ROOM, STAGE_ROOM } from "./sql/write-rooms.js";

/** Rooms are published together until they have this many members. */
const MEMBERS_PER_COMMIT = 1024;

/** Stages rooms as rows with no name. Publishing is an ordinary commit, which gives the row its name. */
export class Staging {
  readonly #database: Database;
  readonly #reader: RoomReader;
  readonly #publisher: Batcher<Write, Outcome>;
  readonly #underWay = new Set<number>();

  constructor(database: Database, reader: RoomReader, writer: RoomWriter) {
    this.#database = database;
    this.#reader = reader;
    this.#publisher = new Batcher((writes) => publishAll(writer, writes), {
      atOnce: 1,
      weightMax: MEMBERS_PER_COMMIT,
      weightOf: ({ joined }) => 1 + joined.length,
    });
  }

  stage(name: string): StagedRoom {
    const room = this.#reader.staged(name, newStagedId(), emptyRoom(0));
    const joined = new Set<string>();
    let steps = 0;
    let published = false;
    const add = async (change: RoomChange): Promise<void> => {
      const step = { ...change, state: { ...change.state, version: steps + 1 } };
      const [row] = await this.#database.call(
        STAGE_ROOM,
        [room.id, ...contentsOf([step], [tracedBy(step)])],
        "slow",
      );
      if (!row) throw unavailable(IMPORT_LOST);
      steps++;
      room.state = change.state;
      this.#underWay.add(row.id);
      for (const member of changedMembers(change, true)) joined.add(member);
    };
    const publish = async ({ pastInboxLimit = false } = {}): Promise<Outcome> => {
      const marker = (await this.#reader.room(name))?.state;
      if (marker && !marker.destroyed) return "conflict";
      const outcome = await this.#publisher.add({
        change: countersOnly(name, importedAfter(marker, room.state)),
        base: marker?.version ?? 0,
        joined: [...joined],
        staged: { stagedId: room.id, steps, pastInboxLimit },
      });
      published = outcome === "stored";
      return outcome;
    };
    const discard = async (): Promise<void> => {
      // What a failure leaves behind is swept once it is no longer kept.
      if (this.#underWay.delete(room.id) && !published)
        await this.#database.call(DISCARD_ROOM, [room.id]).catch(() => {});
    };
    return { room, add, publish, discard };
  }

  async keepAll(): Promise<void> {
    if (this.#underWay.size > 0)
      await this.#database.call(KEEP_STAGED_ROOMS, [bigintArray([...this.#underWay])]);
  }
}

/**
 * Steps are not flushed, so after a crash the sequence could give an import's id to another room. A random one lies
 * beyond the sequence's reach.
 */
function newStagedId(): number {
  return 2 ** 48 + randomInt(2 ** 48 - 1);
}

/** A commit names each room once, so of two imports of one name the later loses here. */
async function publishAll(writer: RoomWriter, writes: readonly Write[]): Promise<Outcome[]> {
  const firsts = [...new Map(writes.toReversed().map((write) => [write.change.room, write])).values()];
  const outcomes = await writer.commit(firsts);
  return writes.map((write) => outcomes[firsts.indexOf(write)] ?? "conflict");
}
