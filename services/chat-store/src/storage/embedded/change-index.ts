import pLimit from "p-limit";
import type { ChangedRooms, ChangeLog, Point } from "../change-log.js";
import { isHiddenName } from "../hidden-name.js";
import type { Batch, Database } from "./database.js";
import { sortable } from "./layout/table.js";

/**
 * The index's keys in LMDB:
 *
 *     N                   the counter, which no stored point is past
 *     Nn<number><room>    the room's latest commit has this number, which is the value too
 *     Nr<room>            the number under which the room is listed
 */
const COUNTER = "N";
const ROOMS_PER_TRANSACTION = 2048;

/**
 * Numbers the store's commits, and lists each room under the number of its latest one. The journal does not
 * hold the numbers: its replay gives new and higher ones, which only makes a group look at those rooms again.
 *
 * The index starts when the first group needs it. Until then, commits cost it nothing.
 */
export class ChangeIndex implements ChangeLog {
  readonly #database: Database;
  /** The rooms whose latest number is not in LMDB yet. */
  readonly #unsaved = new Map<string, number>();
  /** The room of each number that was given out since the last save. The last is that of the counter. */
  readonly #recent: string[] = [];
  #started: boolean;
  #counter: number;
  /** A write that began before the index did. A point must not be given out until its room shows. */
  #unlistedWrite: Promise<void> | undefined;
  readonly #oneAtATime = pLimit(1);

  constructor(database: Database) {
    this.#database = database;
    const saved = this.#numberAt(COUNTER);
    this.#started = saved !== undefined;
    // A write that bypassed the journal may be listed one past the saved counter.
    this.#counter = saved === undefined ? 0 : saved + 1;
  }

  /** Call it in the same turn of the event loop as the listener. */
  note(room: string): void {
    if (!this.#started) return;
    this.#unsaved.set(room, ++this.#counter);
    this.#recent.push(room);
  }

  async now(): Promise<Point> {
    this.#started = true;
    await this.#unlistedWrite;
    return this.heard();
  }

  /** The listener hears of each commit before it is acknowledged. */
  async catchUp(): Promise<void> {}

  heard(): Point {
    return this.#counter;
  }

  async between(after: Point, through: Point, limit: number): Promise<ChangedRooms> {
    const [start, end] = [Buffer.from(listKey(after + 1)), Buffer.from(listKey(through + 1))];
    const found: Array<[string, number]> = [];
    for (const { key, value } of this.#database.reads.getRange({ start, end, limit })) {
      const number = Number(value.toString());
      found.push([key.toString("utf8", listKey(number).length), number]);
    }
    const firstRecent = this.#counter - this.#recent.length + 1;
    for (
      let number = Math.max(after + 1, firstRecent);
      number <= through && found.length < 2 * limit;
      number++
    ) {
      const room = this.#recent[number - firstRecent] ?? "";
      if (this.#unsaved.get(room) === number) found.push([room, number]);
    }
    const page = found.sort(([, a], [, b]) => a - b).slice(0, limit);
    return {
      rooms: new Map(page.flatMap(([room]) => (isHiddenName(room) ? [] : [[room, 0]]))),
      reached: page[limit - 1]?.[1] ?? through,
    };
  }

  /** Adds the counter to a transaction that may store a point, so that a restart numbers on from there. */
  saveCounter(batch: Batch): void {
    if (this.#started) batch.put(COUNTER, Buffer.from(String(this.#counter)));
  }

  /** Stores the numbers of the commits so far. The journal that holds those commits may then go. */
  async save(): Promise<void> {
    const [unsaved, through] = [[...this.#unsaved], this.#counter];
    while (unsaved.length > 0) {
      const some = unsaved.splice(0, ROOMS_PER_TRANSACTION);
      await this.#list(some);
      for (const [room, number] of some) if (this.#unsaved.get(room) === number) this.#unsaved.delete(room);
    }
    this.#recent.splice(0, this.#recent.length - (this.#counter - through));
  }

  /**
   * Runs a write that bypasses the journal, and so would get no number from a replay. The room is first listed
   * under the next number, which is past every point that has been given out. No other commit may come between.
   */
  async bypass(room: string, write: () => Promise<void>): Promise<void> {
    if (this.#started) await this.#list([[room, this.#counter + 1]]);
    const written = write();
    if (!this.#started) this.#unlistedWrite = written.catch(() => {});
    await written;
  }

  /** Takes out rooms that have had no commit since the last save, in one transaction with `also`. */
  unlist(rooms: readonly string[], also: (batch: Batch) => void): Promise<void> {
    return this.#write((batch) => {
      for (const room of rooms) {
        const listed = this.#numberAt(`Nr${room}`);
        if (listed !== undefined) for (const key of [listKey(listed) + room, `Nr${room}`]) batch.remove(key);
      }
      also(batch);
    });
  }

  #list(rooms: ReadonlyArray<[string, number]>): Promise<void> {
    return this.#write((batch) => {
      for (const [room, number] of rooms) {
        const listed = this.#numberAt(`Nr${room}`) ?? 0;
        if (listed >= number) continue;
        const value = Buffer.from(String(number));
        if (listed > 0) batch.remove(listKey(listed) + room);
        batch.put(listKey(number) + room, value);
        batch.put(`Nr${room}`, value);
      }
      this.saveCounter(batch);
    });
  }

  /** One at a time, since each reads the entries that it replaces. */
  #write(steps: (batch: Batch) => void): Promise<void> {
    return this.#oneAtATime(() => this.#database.write(steps));
  }

  #numberAt(key: string): number | undefined {
    const value = this.#database.reads.get(Buffer.from(key));
    return value && Number(value.toString());
  }
}

function listKey(number: number): string {
  return `Nn${sortable(number)}`;
}
