import type { RoomActivity } from "../../rules/room.js";
import type { Compactor, Job } from "../compactor.js";
import type { ChangeIndex } from "./change-index.js";
import { diskRefused } from "./database.js";
import type { DiskWriter } from "./disk-writer.js";
import type { EmbeddedCompactor } from "./embedded-compactor.js";
import type { Inboxes } from "./inboxes.js";
import type { OpenRooms } from "./open-rooms.js";
import type { Tables } from "./tables.js";

const ENTRIES_PER_TURN = 2048;

interface Parts {
  readonly files: EmbeddedCompactor;
  readonly tables: Tables;
  readonly rooms: OpenRooms;
  readonly inboxes: Inboxes;
  readonly changes: ChangeIndex;
  readonly writer: DiskWriter;
}

/** Adds, to the compaction of tables and files, the removal of what destroyed rooms leave outside their own tables. */
export class MarkerCompactor implements Compactor {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  storedBytes(): Promise<number> {
    return this.#parts.files.storedBytes();
  }

  async scrub(room: string, job: Job): Promise<void> {
    const { files, tables } = this.#parts;
    await files.scrub(room, job);
    const keysId = tables.rooms.get(room)?.keysId;
    while (keysId && (await tables.removeSomeButKeys(keysId).catch(diskRefused))) await job.turn();
  }

  async hideNames(markers: ReadonlyArray<Pick<RoomActivity, "name" | "version">>): Promise<void> {
    const { rooms, changes, writer } = this.#parts;
    // A replay of the journal would bring the names back into the index of changes.
    await writer.emptyJournal();
    await writer.enqueue(() => {
      const names = markers.filter(({ name, version }) => rooms.isAt(name, version)).map(({ name }) => name);
      return changes.unlist(names, (batch) => rooms.hide(batch, names));
    });
  }

  async reclaim(job: Job, everErased: boolean): Promise<void> {
    if (everErased) await this.#clearInboxes(job);
    await this.#parts.files.reclaim(job, everErased);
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
}
