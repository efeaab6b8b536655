import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { flushFolder } from "@postroom/shared/flush";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { causeOf } from "@postroom/shared/system-error";
import { freeBytes } from "@postroom/store/disk-space";
import type { StoreFolder } from "@postroom/store/store-folder";
import type { Logger } from "pino";
import type { RoomActivity } from "../../rules/room.js";
import type { Compactor, Job } from "../compactor.js";
import type { ChangeIndex } from "./change-index.js";
import { type Database, diskRefused } from "./database.js";
import type { DiskWriter } from "./disk-writer.js";
import { bytesToCopy, FileCopy } from "./file-copy.js";
import type { Inboxes } from "./inboxes.js";
import { JOURNAL_NAME, KEPT_COPY_NAME } from "./journal.js";
import { unlessGone } from "./layout/room-editor.js";
import { scrubTable } from "./layout/scrub.js";
import type { OpenRooms } from "./open-rooms.js";
import { RoomEditors } from "./room-editors.js";
import type { Tables } from "./tables.js";
import type { TracePruner } from "./trace-pruner.js";

const ENTRIES_PER_TURN = 2048;
const MIB = 1024 * 1024;
/** How much more than its entries a copy takes, since not every page is full. */
const SLACK = 1.1;
/** For the pages that LMDB rewrites, and for the writes that go on meanwhile. */
const SPARE_BYTES = MIB;
/** No copy is this many times the size of the files that it comes from. */
const AMPLE = 2;

interface Parts {
  readonly folder: StoreFolder;
  readonly database: Database;
  readonly tables: Tables;
  readonly rooms: OpenRooms;
  readonly inboxes: Inboxes;
  readonly changes: ChangeIndex;
  readonly writer: DiskWriter;
  readonly traces: TracePruner;
  readonly log: Logger;
  /** Discards the imports that are staged and no longer under way. */
  discardAbandoned(): Promise<void>;
}

/** One `reclaim` at a time. */
export class EmbeddedCompactor implements Compactor {
  readonly #parts: Parts;
  readonly #editors: RoomEditors;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#editors = new RoomEditors(parts.rooms, parts.tables);
  }

  storedBytes(): Promise<number> {
    return this.#bytesIn(/./);
  }

  async scrub(room: string, job: Job): Promise<void> {
    const { tables } = this.#parts;
    await this.#unlessDiskRefuses(job, async () => {
      // The commit that follows a scrub would be refused as any write is, which asks for a retry.
      if (this.#freeBytes() < SPARE_BYTES) throw await this.#lackOfSpace(job);
      await scrubTable(this.#editors.of(room), job).catch(unlessGone);
    });
    // The table of a destroyed room stays for its keys, which the marker has taken over.
    const keysId = tables.rooms.get(room)?.keysId;
    while (keysId && (await tables.removeSomeButKeys(keysId).catch(diskRefused))) await job.turn();
  }

  async hideNames(markers: ReadonlyArray<Pick<RoomActivity, "name" | "version">>): Promise<void> {
    const { tables, rooms, changes, writer } = this.#parts;
    // A replay of the journal would bring the names back into the index of changes.
    await writer.emptyJournal();
    await writer.enqueue(() => {
      const names = markers.filter(({ name, version }) => rooms.isAt(name, version)).map(({ name }) => name);
      return changes.unlist(names, (batch) => {
        for (const name of names) tables.rooms.hide(batch, name);
      });
    });
  }

  async reclaim(job: Job, everErased: boolean): Promise<void> {
    const { folder, writer, traces, discardAbandoned } = this.#parts;
    if (everErased) await this.#clearInboxes(job);
    await this.#unlessDiskRefuses(job, async () => {
      // A checkpoint that fails keeps the space that it took, and leaves other writes none.
      if (this.#freeBytes() < (await this.#bytesIn(JOURNAL_NAME)) * SLACK + SPARE_BYTES)
        throw await this.#lackOfSpace(job);
      await writer.emptyJournal();
      await discardAbandoned();
      await traces.run(job);
      if (everErased) await this.#removeKeptCopies();
      // The deletions must outlast a power cut, like the rest.
      flushFolder(folder.path);
      if (this.#freeBytes() < (await this.storedBytes()) * AMPLE + SPARE_BYTES) {
        const copyBytes = await this.#bytesToCopy(job);
        if (this.#freeBytes() < copyBytes + SPARE_BYTES) throw await this.#lackOfSpace(job, "", copyBytes);
      }
      await this.#replaceFile(job);
    });
  }

  /** A destroy cannot clear the inboxes of members whose cursors are damaged. */
  async #clearInboxes(job: Job): Promise<void> {
    const { tables, rooms, inboxes, writer } = this.#parts;
    const isStray = ([, room]: readonly [string, string]): boolean =>
      !tables.rooms.isLive(room) && !rooms.isUnsaved(room) && rooms.markerOf(room) !== undefined;
    for (let after: string | undefined = ""; after !== undefined; await job.turn()) {
      const entries: Array<[string, string]> = tables.inboxEntries(after, ENTRIES_PER_TURN);
      const strays = entries.filter(isStray);
      if (strays.length > 0) await writer.enqueue(() => tables.removeFromInboxes(strays.filter(isStray)));
      for (const [member] of strays) inboxes.recount(member);
      after = entries[ENTRIES_PER_TURN - 1]?.join("\0");
    }
  }

  async #replaceFile(job: Job): Promise<void> {
    const { folder, database } = this.#parts;
    const dropped = await this.#droppedTables(job);
    const replacement = folder.file.startReplacement();
    try {
      await new FileCopy(database, replacement.db, dropped).run(job, replacement.install);
    } finally {
      await replacement.close();
    }
  }

  async #droppedTables(job: Job): Promise<Set<string>> {
    const { tables } = this.#parts;
    const dropped = new Set<string>();
    for (let ids = tables.droppedIds("", ENTRIES_PER_TURN); ids.length > 0; ) {
      for (const id of ids) dropped.add(id);
      await job.turn();
      ids = tables.droppedIds(ids.at(-1) ?? "", ENTRIES_PER_TURN);
    }
    return dropped;
  }

  /**
   * Turns an error of the system or of LMDB, which has a `code`, into a refusal. It asks for no retry, since each would
   * fill the disk again. A quota or a limit on a file's size looks like any other error of the disk.
   */
  async #unlessDiskRefuses(job: Job, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      job.signal.throwIfAborted();
      if (isRefusal(error, "STORE_UNAVAILABLE") && this.#freeBytes() < SPARE_BYTES)
        throw await this.#lackOfSpace(job);
      if (error instanceof Refusal || !(error instanceof Error && "code" in error)) throw error;
      throw await this.#lackOfSpace(job, `the disk refused a write of the compaction (${causeOf(error)}); `);
    }
  }

  /** It asks for more than the checks do, so that the next run passes them, also once the journal is in LMDB. */
  async #lackOfSpace(job: Job, cause = "", copyBytes?: number): Promise<Refusal> {
    const journalBytes = await this.#bytesIn(JOURNAL_NAME);
    const bytes = (copyBytes ?? (await this.#bytesToCopy(job))) + AMPLE * (journalBytes + SPARE_BYTES);
    const [neededMib, free] = [Math.ceil(bytes / MIB), this.#freeBytes()];
    return new Refusal(
      "LIMIT_REACHED",
      `${cause}a compaction needs about ${neededMib} MiB free for its copy of the store, ` +
        `and the disk of store_root has ${(free / MIB).toFixed(1)} MiB; make space, and compact again`,
      { row: "store_root", needed_bytes: neededMib * MIB, free_bytes: free },
    );
  }

  async #bytesToCopy(job: Job): Promise<number> {
    return SLACK * (await bytesToCopy(this.#parts.database, await this.#droppedTables(job), job));
  }

  #freeBytes(): number {
    return freeBytes(this.#parts.folder.path);
  }

  async #bytesIn(names: RegExp): Promise<number> {
    const { path } = this.#parts.folder;
    // A checkpoint may delete a journal file meanwhile.
    const sizeOf = async (name: string): Promise<number> =>
      (await stat(join(path, name)).catch(() => undefined))?.size ?? 0;
    const sizes = await Promise.all((await readdir(path)).filter((name) => names.test(name)).map(sizeOf));
    return sizes.reduce((sum, size) => sum + size, 0);
  }

  /** Deletes the kept copies of a damaged journal, since there is no telling whether they hold erased data. */
  async #removeKeptCopies(): Promise<void> {
    const { folder, log } = this.#parts;
    const files = (await readdir(folder.path)).filter((name) => KEPT_COPY_NAME.test(name));
    for (const name of files) await rm(join(folder.path, name));
    if (files.length > 0) log.warn({ files }, "deleted the kept copies of the journal");
  }
}
