import type { GroupPiece } from "@postroom/client";
import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { storedBytes, storedCount } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import { count, size } from "../../terminal/format.js";
import { compareRoom } from "./existing-room.js";
import { findManifest } from "./folder.js";
import { type Entry, type GroupEntry, type RoomEntry, readManifest } from "./manifest.js";
import { BadFile, checkFile, contentOf, linesOf } from "./stored-file.js";
import { ROOMS_AT_ONCE, type Run, reachServer, repeating } from "./transfers.js";

export interface RestoreOptions {
  /** Rooms to leave out. */
  readonly skip: readonly string[];
  readonly skipGroup: readonly string[];
  /** Only checks the files, and calls no server. */
  readonly check: boolean;
}

export interface RestoreCounts {
  rooms: number;
  groups: number;
  /** Those that the store had already, which are left as they are. */
  existingRooms: number;
  existingGroups: number;
  /** The existing rooms that differ from the backup. */
  changedRooms: number;
  /** The restored rooms that hold more than their budgets. */
  overBudgetRooms: number;
  /** The rooms and groups that have been reported. */
  failed: number;
}

/** Creates the rooms and groups of a backup that the store lacks. It changes none that the store has. */
export class Restore {
  readonly #run: Run;
  readonly #options: RestoreOptions;
  readonly #counts: RestoreCounts = {
    rooms: 0,
    groups: 0,
    existingRooms: 0,
    existingGroups: 0,
    changedRooms: 0,
    overBudgetRooms: 0,
    failed: 0,
  };
  #files = 0;
  #doneFiles = 0;
  #sentBytes = 0;

  constructor(run: Run, options: RestoreOptions) {
    this.#run = run;
    this.#options = options;
  }

  async run(): Promise<RestoreCounts> {
    const manifest = await findManifest(this.#run.dir);
    // The first reading checks the manifest itself, before anything is done on its word.
    for await (const entry of this.#chosen(manifest)) if ("file" in entry) this.#files++;
    if (!this.#options.check) await reachServer(this.#run);
    const groups: GroupEntry[] = [];
    await inParallel(this.#chosen(manifest), ROOMS_AT_ONCE, async (entry) => {
      if ("group" in entry) groups.push(entry);
      else if ("file" in entry) await this.#take(entry, () => this.#addRoom(entry));
      else
        this.#run.report(
          `the backup lacks the room ${quote(entry.room)}, which was damaged: ${entry.damage}`,
        );
    });
    // A group forgets its place in a room that is not there, and would be sent all of that room again.
    if (this.#counts.failed > 0 && groups.length > 0 && !this.#options.check)
      this.#run.report("the groups are restored only once every room is");
    else for (const entry of groups) await this.#take(entry, () => this.#addGroup(entry));
    return this.#counts;
  }

  async *#chosen(manifest: string): AsyncGenerator<Entry> {
    const { skip, skipGroup } = this.#options;
    for await (const entry of readManifest(manifest)) {
      const isSkipped = "group" in entry ? skipGroup.includes(entry.group) : skip.includes(entry.room);
      const place = "group" in entry ? entry.prefix : entry.room;
      if (place.startsWith(this.#run.prefix) && !isSkipped) yield entry;
    }
  }

  /** What is wrong with one room or group is reported. What is wrong with the server ends the run. */
  async #take(entry: RoomEntry | GroupEntry, add: () => Promise<void>): Promise<void> {
    const run = this.#run;
    const [kind, name] =
      "group" in entry ? (["group", entry.group] as const) : (["room", entry.room] as const);
    run.call.signal.throwIfAborted();
    try {
      await checkFile(run.dir, entry.file);
      if (this.#options.check) this.#counts[`${kind}s`]++;
      else await repeating(run, add);
    } catch (error) {
      if (!concernsOne(error)) throw error;
      this.#counts.failed++;
      run.report(`the ${kind} ${quote(name)}: ${error.message}`);
    }
    this.#doneFiles++;
    this.#showProgress();
  }

  async #addRoom(entry: RoomEntry): Promise<void> {
    const { chat, call } = this.#run;
    try {
      const made = await chat.importRoom(
        { room: entry.room, chunks: this.#text(entry), pastBudgets: true },
        call,
      );
      this.#counts.rooms++;
      if (storedBytes(made) > made.bytesCliff || storedCount(made) > made.msgsCliff)
        this.#counts.overBudgetRooms++;
    } catch (error) {
      if (!isRefusal(error, "ROOM_EXISTS")) throw error;
      const likeness = await compareRoom(this.#run, entry);
      if (likeness === "other")
        throw new Refusal("ROOM_EXISTS", "the store has a room of this name, without the backup's history");
      this.#counts.existingRooms++;
      if (likeness === "changed") this.#counts.changedRooms++;
    }
  }

  async #addGroup({ group, prefix, file }: GroupEntry): Promise<void> {
    const { chat, call, dir } = this.#run;
    async function* pieces(): AsyncGenerator<GroupPiece> {
      for await (const line of linesOf(dir, file)) yield JSON.parse(line);
    }
    try {
      await chat.importGroup({ group, pieces: pieces() }, call);
      this.#counts.groups++;
    } catch (error) {
      if (!isRefusal(error, "GROUP_EXISTS")) throw error;
      for await (const existing of chat.exportGroup({ group }, call)) {
        if (existing.prefix === prefix) break;
        throw new Refusal("GROUP_EXISTS", "the store has a group of this name, with another prefix");
      }
      this.#counts.existingGroups++;
    }
  }

  async *#text({ file }: RoomEntry): AsyncGenerator<Buffer> {
    for await (const chunk of contentOf(this.#run.dir, file)) {
      yield chunk;
      this.#sentBytes += chunk.length;
      this.#showProgress();
    }
  }

  #showProgress(): void {
    const files = `${this.#doneFiles.toLocaleString("en-US")} of ${count(this.#files, "file")}`;
    this.#run.progress.update(
      this.#options.check ? `${files} checked` : `${files} restored, ${size(this.#sentBytes)} sent`,
    );
  }
}

function concernsOne(error: unknown): error is Error {
  if (!(error instanceof Refusal)) return error instanceof BadFile;
  return !isRefusal(error, "UNAUTHENTICATED", "FORBIDDEN", "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN");
}
