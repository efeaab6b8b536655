import type { GroupPiece, MarkerPiece } from "@postroom/client";
import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { storedBytes, storedCount } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import { count, size } from "../../terminal/format.js";
import { standingOf } from "./existing-room.js";
import { findManifest } from "./folder.js";
import { type Entry, type GroupEntry, type MarkersEntry, type RoomEntry, readManifest } from "./manifest.js";
import { type Choice, countChosen, isChosen } from "./selection.js";
import { BadFile, checkFile, contentOf, splitLines } from "./stored-file.js";
import { ROOMS_AT_ONCE, type Run, reachServer, repeating } from "./transfers.js";

/** More than a request takes beside its chunk, and than a key or a group's room takes in it. */
const REQUEST_OVERHEAD_BYTES = 384;

export interface RestoreOptions extends Choice {
  /** Only checks the files, and calls no server. */
  readonly check: boolean;
  /** Hears of those reports that count as `failed`. */
  onFailure?(problem: string): void;
}

export interface RestoreCounts {
  rooms: number;
  groups: number;
  /** Those that the store had already, which are left as they are. */
  existingRooms: number;
  existingGroups: number;
  /** The existing rooms that differ from the backup. */
  changedRooms: number;
  /** The rooms that the store has destroyed since, which are left out. */
  destroyedRooms: number;
  /** The restored rooms that hold more than their budgets. */
  overBudgetRooms: number;
  /** The rooms and groups that have been reported. */
  failed: number;
}

/** Creates the rooms and groups of a backup that the store lacks. It changes no room that the store has. */
export class Restore {
  readonly #run: Run;
  readonly #options: RestoreOptions;
  readonly #counts: RestoreCounts = {
    rooms: 0,
    groups: 0,
    existingRooms: 0,
    existingGroups: 0,
    changedRooms: 0,
    destroyedRooms: 0,
    overBudgetRooms: 0,
    failed: 0,
  };
  #files = 0;
  #doneFiles = 0;
  #sentBytes = 0;
  /** The server's limit, once it has refused a request for its size. */
  #requestBytesMax = Infinity;

  constructor(run: Run, options: RestoreOptions) {
    this.#run = run;
    this.#options = options;
  }

  async run(): Promise<RestoreCounts> {
    const manifest = await findManifest(this.#run.dir);
    // The first reading checks the manifest itself, before anything is done on its word.
    this.#files = await countChosen(readManifest(manifest), this.#run.prefix, this.#options);
    if (!this.#options.check) await reachServer(this.#run);
    for await (const entry of this.#chosen(manifest))
      if ("markers" in entry) await this.#take(entry, () => this.#addMarkers(entry));
    // Groups go before rooms, so that a worker that starts meanwhile finds its place, and is sent no history.
    for await (const entry of this.#chosen(manifest))
      if ("group" in entry) await this.#take(entry, () => this.#addGroup(entry));
    await inParallel(this.#chosen(manifest), ROOMS_AT_ONCE, async (entry) => {
      if ("damage" in entry)
        this.#run.progress.warn(
          `the backup lacks the room ${quote(entry.room)}, which was damaged: ${entry.damage}`,
        );
      else if ("room" in entry) await this.#take(entry, () => this.#addRoom(entry));
    });
    return this.#counts;
  }

  async *#chosen(manifest: string): AsyncGenerator<Entry> {
    for await (const entry of readManifest(manifest))
      if (isChosen(entry, this.#run.prefix, this.#options)) yield entry;
  }

  /** What is wrong with one room or group is reported. What is wrong with the server ends the run. */
  async #take(entry: RoomEntry | GroupEntry | MarkersEntry, add: () => Promise<void>): Promise<void> {
    const run = this.#run;
    run.call.signal.throwIfAborted();
    try {
      await checkFile(run.dir, entry.file);
      if (!this.#options.check) await repeating(run, () => this.#withinRequestLimit(add));
      else if (!("markers" in entry)) this.#counts["group" in entry ? "groups" : "rooms"]++;
    } catch (error) {
      if (!concernsOne(error)) throw error;
      this.#counts.failed++;
      const problem = `${titleOf(entry)}: ${error.message}`;
      run.progress.warn(problem);
      this.#options.onFailure?.(problem);
    }
    this.#doneFiles++;
    this.#showProgress();
  }

  async #withinRequestLimit(add: () => Promise<void>): Promise<void> {
    try {
      await add();
    } catch (error) {
      if (!isRefusal(error, "LIMIT_REACHED") || error.metadata.row !== "request_bytes_max") throw error;
      this.#requestBytesMax = Number(error.metadata.limit);
      await add();
    }
  }

  async #addRoom(entry: RoomEntry): Promise<void> {
    const standing = await standingOf(this.#run, entry);
    const isWanted = this.#options.bringBack.includes(entry.room);
    if (standing === "absent" || (standing === "destroyed" && isWanted))
      return this.#importRoom(entry, isWanted);
    if (standing === "other" || (standing === "reopened" && isWanted))
      throw new Refusal("ROOM_EXISTS", "the store has a room of this name, without the backup's history");
    if (standing === "destroyed" || standing === "reopened") {
      this.#counts.destroyedRooms++;
      const advice = standing === "destroyed" ? "--bring-back restores it" : "a later room has its name";
      return this.#run.progress.warn(
        `the room ${quote(entry.room)} was destroyed since the backup, and is left out; ${advice}`,
      );
    }
    this.#counts.existingRooms++;
    if (standing === "changed") this.#counts.changedRooms++;
  }

  async #importRoom(entry: RoomEntry, bringBack: boolean): Promise<void> {
    const { chat, call } = this.#run;
    try {
      const made = await chat.importRoom(
        { room: entry.room, chunks: this.#text(entry), restore: true, bringBack },
        call,
      );
      this.#counts.rooms++;
      if (storedBytes(made) > made.bytesCliff || storedCount(made) > made.msgsCliff)
        this.#counts.overBudgetRooms++;
    } catch (error) {
      if (!isRefusal(error, "ROOM_EXISTS", "ROOM_NOT_FOUND")) throw error;
      throw new Refusal("CHAT_RETRY", "another caller used the name during the import");
    }
  }

  async #addMarkers({ file }: MarkersEntry): Promise<void> {
    const { chat, call, dir } = this.#run;
    const keysMax = this.#itemsMax;
    async function* pieces(): AsyncGenerator<MarkerPiece> {
      for await (const line of splitLines(contentOf(dir, file))) {
        const { marker } = JSON.parse(line) as MarkerPiece;
        for (let at = 0; marker && (at === 0 || at < marker.keys.length); at += keysMax)
          yield { marker: { ...marker, keys: marker.keys.slice(at, at + keysMax) } };
      }
    }
    await chat.importMarkers({ pieces: pieces() }, call);
  }

  /** How many keys, or rooms of a group, fit in one request. */
  get #itemsMax(): number {
    return Math.floor(this.#requestBytesMax / REQUEST_OVERHEAD_BYTES) - 1;
  }

  async #addGroup({ group, prefix, file }: GroupEntry): Promise<void> {
    const { chat, call, dir } = this.#run;
    const roomsMax = this.#itemsMax;
    async function* pieces(): AsyncGenerator<GroupPiece> {
      for await (const line of splitLines(contentOf(dir, file))) {
        const piece: GroupPiece = JSON.parse(line);
        for (let at = 0; at === 0 || at < piece.rooms.length; at += roomsMax)
          yield { ...piece, rooms: piece.rooms.slice(at, at + roomsMax) };
      }
    }
    try {
      await chat.importGroup({ group, pieces: pieces(), restore: true }, call);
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
      const bytesMax = this.#requestBytesMax - REQUEST_OVERHEAD_BYTES;
      for (let at = 0; at < chunk.length; at += bytesMax) yield chunk.subarray(at, at + bytesMax);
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

function titleOf(entry: Entry): string {
  if ("markers" in entry) return "the markers of destroyed rooms";
  return "group" in entry ? `the group ${quote(entry.group)}` : `the room ${quote(entry.room)}`;
}

function concernsOne(error: unknown): error is Error {
  if (!(error instanceof Refusal)) return error instanceof BadFile;
  return !isRefusal(error, "UNAUTHENTICATED", "FORBIDDEN", "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN");
}
