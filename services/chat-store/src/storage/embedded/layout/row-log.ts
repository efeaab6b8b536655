import { runsOf } from "@postroom/shared/runs";
import { corrupt, unlessDamaged } from "../../damage.js";
import { RecentRows } from "./recent-rows.js";
import { isDamagedRow, isIntact, type Row, rowsIn, speakerOfRow } from "./row.js";
import { UNKNOWN } from "./speakers.js";
import { type Entry, type NewEntry, sortable, type Table } from "./table.js";

const BLOCK_BYTES = 32 * 1024;

/** A room that is seldom written has a block for each few rows, so a read takes many from one scan. */
const BLOCKS_PER_SCAN = 64;
/** A picker goes back and forth between few places, such as messages and their edits. */
const PICKED_BLOCKS_MAX = 4;

/** Gives the unchecked row of a seq, if it has one. */
type Block = (seq: number) => Row | undefined;

/** Gives the checked row of a seq. */
export type RowPicker = (seq: number) => Row | Promise<Row>;

const NO_BLOCK: Block = () => undefined;

/** A room's messages. In the table they are blocks of consecutive rows, under "r<last seq>.<count>". */
export class RowLog {
  readonly #room: string;
  readonly #table: Table;
  #recent = new RecentRows();
  #headSeq = 0;

  constructor(room: string, table: Table) {
    this.#room = room;
    this.#table = table;
  }

  add(rows: readonly Row[], headSeq: number): void {
    for (const row of rows) this.#recent.push(row);
    this.#headSeq = headSeq;
  }

  /** Checked rows from one seq to another, up or down, both included. At least one, whatever `bytesMax`. */
  async read(fromSeq: number, toSeq: number, bytesMax: number): Promise<Row[]> {
    const step = toSeq < fromSeq ? -1 : 1;
    const rows: Row[] = [];
    let bytes = 0;
    let block = NO_BLOCK;
    let ahead: Entry[] = [];
    for (let seq = fromSeq; seq !== toSeq + step; seq += step) {
      let row = block(seq);
      if (!row) {
        const atEdge = block !== NO_BLOCK || (step < 0 && seq === this.#savedSeq);
        if (atEdge && ahead.length === 0) ahead = await this.#blocksWithin(seq, toSeq, bytesMax - bytes);
        block = blockIn(ahead[0]);
        if (block(seq)) ahead.shift();
        else block = await this.#blockOf(seq);
        row = block(seq);
      }
      bytes += row?.length ?? 0;
      if (bytes > bytesMax && rows.length > 0) break;
      rows.push(this.#checked(row, seq));
    }
    return rows;
  }

  /** For one read of rows that may lie apart. Those that share a block share its read. */
  picker(): RowPicker {
    const blocks: Block[] = [];
    return (seq) => {
      for (const block of blocks) {
        const row = block(seq);
        if (row) return this.#checked(row, seq);
      }
      return this.#blockOf(seq).then((block) => {
        if (blocks.unshift(block) > PICKED_BLOCKS_MAX) blocks.pop();
        return this.#checked(block(seq), seq);
      });
    };
  }

  /** The speaker of each seq from one to another. Damage fails no call here. */
  async speakers(firstSeq: number, lastSeq: number): Promise<number[]> {
    const speakers: number[] = [];
    for (let seq = firstSeq; seq <= lastSeq; ) {
      const recent = seq > this.#savedSeq;
      const block = (await this.#blockOf(seq).catch(unlessDamaged)) ?? NO_BLOCK;
      let row = block(seq);
      do {
        // A recent row was made here, or was checked when it was loaded.
        const intact = row && (recent ? !isDamagedRow(row) : isIntact(row, seq));
        speakers.push(row && intact ? speakerOfRow(row) : UNKNOWN);
        row = block(++seq);
      } while (row && seq <= lastSeq);
    }
    return speakers;
  }

  /** Adds the recent rows to `entries`. Call the result once the table has them, to drop them from memory. */
  checkpoint(entries: NewEntry[]): () => void {
    const { count } = this.#recent;
    const recent: Row[] = [];
    while (recent.length < count) recent.push(this.#recent.at(recent.length) as Row);
    let lastSeq = this.#savedSeq;
    for (const rows of runsOf(recent, BLOCK_BYTES, (row) => row.length)) {
      lastSeq += rows.length;
      entries.push(blockEntry(lastSeq, rows));
    }
    return () => {
      this.#recent = this.#recent.withoutFirst(count);
    };
  }

  get #savedSeq(): number {
    return this.#headSeq - this.#recent.count;
  }

  #checked(row: Row | undefined, seq: number): Row {
    if (!row) throw corrupt(this.#room, `seq ${seq} is missing`, seq);
    if (!isIntact(row, seq)) throw corrupt(this.#room, `seq ${seq} is damaged`, seq);
    return row;
  }

  /** The first few of the stored blocks that end within a range, in its direction. None, if it begins in memory. */
  async #blocksWithin(fromSeq: number, toSeq: number, bytesMax: number): Promise<Entry[]> {
    if (fromSeq > this.#savedSeq) return [];
    // A full stop follows the seq in a key, and sorts just before a slash.
    const [low, high] = [`r${sortable(Math.min(fromSeq, toSeq))}`, `r${sortable(Math.max(fromSeq, toSeq))}/`];
    if (fromSeq < toSeq) return this.#table.scan(low, high, BLOCKS_PER_SCAN, bytesMax);
    return this.#table.scanDown?.(low, high, BLOCKS_PER_SCAN, bytesMax) ?? [];
  }

  async #blockOf(seq: number): Promise<Block> {
    const recent = this.#recent;
    const firstRecent = this.#savedSeq + 1;
    if (seq >= firstRecent) return (at) => (at >= firstRecent ? recent.at(at - firstRecent) : undefined);
    return blockIn((await this.#table.scan(`r${sortable(seq)}`, "s", 1))[0]);
  }
}

function blockIn(entry: Entry | undefined): Block {
  const seqs = entry && seqsOfBlock(entry.key);
  if (!entry || !seqs) return NO_BLOCK;
  const { firstSeq, lastSeq, count } = seqs;
  const rowAt = rowsIn(entry.value, count);
  return (at) => (at >= firstSeq && at <= lastSeq ? rowAt(at - firstSeq) : undefined);
}

export function blockEntry(lastSeq: number, rows: readonly Row[]): NewEntry {
  return { key: `r${sortable(lastSeq)}.${rows.length}`, parts: rows };
}

/** What the key of a block says. Undefined if it is damaged. */
export function seqsOfBlock(key: string): { firstSeq: number; lastSeq: number; count: number } | undefined {
  const [, last, digits] = /^r.(\w+)\.(\d{1,5})$/.exec(key) ?? [];
  if (!last) return undefined;
  const [lastSeq, count] = [Number.parseInt(last, 36), Number(digits)];
  return { firstSeq: lastSeq - count + 1, lastSeq, count };
}
