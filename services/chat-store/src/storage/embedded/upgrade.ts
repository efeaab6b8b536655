import { unlessDamaged } from "../damage.js";
import { fromGroupRecord, JOBS_ROOM } from "../format-2.js";
import { rangeOf } from "./database.js";
import type { DiskWriter } from "./disk-writer.js";
import { unseal } from "./layout/table.js";
import { putRecord } from "./record-table.js";
import type { IndexingParts } from "./trace-upgrade.js";
import { indexTraces } from "./trace-upgrade.js";

const ENTRIES_PER_TRANSACTION = 64;
const ROOMS_PER_TRANSACTION = 4096;
/** The key that says `sortRooms` has finished. */
const ROOMS_SORTED = "U";

interface Parts extends IndexingParts {
  readonly writer: DiskWriter;
}

type Convert = (key: string, stored: { value?: unknown }) => Array<[key: string, value: unknown]>;

/**
 * Makes records of what format 2 kept in three other ways, sets markers apart, and indexes the rooms. The next start
 * finishes an upgrade that was cut short, and later ones find nothing to do.
 */
export async function upgradeContents(parts: Parts): Promise<void> {
  await moveSpace(parts, "v", (member, list) => [[`devices/${member}`, list]]);
  await moveSpace(parts, "G", (key, { value }) => fromGroupRecord(key, value));
  await moveJobs(parts);
  await parts.rooms.changingTables(() => sortRooms(parts));
  await indexTraces(parts);
}

async function sortRooms({ database, tables }: Parts): Promise<void> {
  if (database.reads.doesExist(Buffer.from(ROOMS_SORTED))) return;
  for (let after: string | undefined = ""; after !== undefined; ) {
    const names: string[] = tables.rooms.roomNames("", after, ROOMS_PER_TRANSACTION);
    after = names[ROOMS_PER_TRANSACTION - 1];
    await database.write((batch) => {
      for (const name of names) tables.rooms.upgrade(batch, name);
      if (after === undefined) batch.put(ROOMS_SORTED, Buffer.alloc(0));
    });
  }
}

async function moveSpace({ database, log }: Parts, space: string, convert: Convert): Promise<void> {
  for (;;) {
    const entries = [...database.reads.getRange({ ...rangeOf(space), limit: ENTRIES_PER_TRANSACTION })];
    if (entries.length === 0) return;
    await database.write((batch) => {
      for (const entry of entries) {
        const key = entry.key.toString("utf8", space.length);
        batch.remove(entry.key);
        try {
          const stored = JSON.parse(unseal("", { key, value: entry.value }).toString());
          for (const [name, value] of convert(key, stored)) putRecord(batch, name, value, 1);
        } catch (error) {
          unlessDamaged(error);
          log.error({ key: space + key }, "a damaged record is left out of the upgrade");
        }
      }
    });
  }
}

async function moveJobs({ database, tables, rooms, writer }: Parts): Promise<void> {
  const room = rooms.get(JOBS_ROOM);
  if (!room) return;
  const jobs = JSON.parse(Buffer.from(await room.metadata()).toString());
  await writer.emptyJournal();
  await database.write((batch) => {
    putRecord(batch, "erasures", jobs, 1);
    tables.drop(batch, JOBS_ROOM);
  });
  rooms.forget(JOBS_ROOM);
}
