import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "@postroom/shared/refusal";
import { causeOf } from "@postroom/shared/system-error";
import type { StoreFolder } from "@postroom/store/store-folder";
import type { Logger } from "pino";
import type { ChatConf } from "../../conf.js";
import type { Compactor, Job } from "../compactor.js";
import type { Database } from "./database.js";
import type { DiskWriter } from "./disk-writer.js";
import { FileCopy } from "./file-copy.js";
import { KEPT_COPY_NAME } from "./journal.js";
import { syncPath } from "./journal-file.js";
import { unlessGone } from "./layout/room-editor.js";
import { scrubTable } from "./layout/scrub.js";
import type { OpenRooms } from "./open-rooms.js";
import type { Tables } from "./tables.js";

const IDS_PER_TURN = 2048;

interface Parts {
  readonly folder: StoreFolder;
  readonly database: Database;
  readonly tables: Tables;
  readonly rooms: OpenRooms;
  readonly writer: DiskWriter;
  readonly conf: ChatConf;
  readonly log: Logger;
  /** Discards the imports that are staged and no longer under way. */
  discardAbandoned(): Promise<void>;
}

/** One `reclaim` at a time. */
export class EmbeddedCompactor implements Compactor {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async storedBytes(): Promise<number> {
    const { path } = this.#parts.folder;
    // A checkpoint may delete a journal file meanwhile.
    const sizeOf = async (name: string): Promise<number> =>
      (await stat(join(path, name)).catch(() => undefined))?.size ?? 0;
    const sizes = await Promise.all((await readdir(path)).map(sizeOf));
    return sizes.reduce((sum, size) => sum + size, 0);
  }

  scrub(room: string, job: Job): Promise<void> {
    const { rooms, conf } = this.#parts;
    return scrubTable(rooms.editor(room), job, conf.trimmed_keys_max)
      .catch(unlessGone)
      .catch(refuseIfDiskError);
  }

  async reclaim(job: Job, everErased: boolean): Promise<void> {
    const { folder, writer, discardAbandoned } = this.#parts;
    try {
      await writer.emptyJournal();
      await discardAbandoned();
      if (everErased) await this.#removeKeptCopies();
      // The deletions must outlast a power cut, like the rest.
      syncPath(folder.path);
      await this.#replaceFile(job);
    } catch (error) {
      refuseIfDiskError(error);
    }
  }

  async #replaceFile(job: Job): Promise<void> {
    const { folder, database, tables } = this.#parts;
    const dropped = new Set<string>();
    for (let ids = tables.droppedIds("", IDS_PER_TURN); ids.length > 0; ) {
      for (const id of ids) dropped.add(id);
      await job.turn();
      ids = tables.droppedIds(ids.at(-1) ?? "", IDS_PER_TURN);
    }
    const replacement = folder.file.startReplacement();
    try {
      await new FileCopy(database, replacement.db, dropped).run(job, replacement.install);
    } finally {
      await replacement.close();
    }
  }

  /** Deletes the kept copies of a damaged journal, since there is no telling whether they hold erased data. */
  async #removeKeptCopies(): Promise<void> {
    const { folder, log } = this.#parts;
    const files = (await readdir(folder.path)).filter((name) => KEPT_COPY_NAME.test(name));
    for (const name of files) await rm(join(folder.path, name));
    if (files.length > 0) log.warn({ files }, "deleted the kept copies of the journal");
  }
}

/** Throws an error of the system or of LMDB, which has a `code`, as a refusal. Any other is thrown as it is. */
function refuseIfDiskError(error: unknown): never {
  if (error instanceof Refusal || !(error instanceof Error && "code" in error)) throw error;
  throw new Refusal("STORE_UNAVAILABLE", `the disk refused a write of the compaction: ${causeOf(error)}`);
}
