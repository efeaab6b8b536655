import { runsOf } from "@postroom/shared/runs";
import { corrupt, unlessDamaged } from "../../damage.js";
import { type Block, blockEntry, blockIn, isIntactIn, NO_BLOCK } from "./block.js";
import { RecentRows } from "./recent-rows.js";
import { type Row, speakerOfRow } from "./row.js";
import { UNKNOWN } from "./speakers.js";
import { type Entry, type NewEntry, sortable, type Table } from "./table.js";

const BLOCK_BYTES = 32 * 1024;
/** A room that is seldom written has a block for each few rows, so a read takes many from one scan. */
const BLOCKS_PER_SCAN = 64;
/** A picker goes back and forth between few places, such as messages and their edits. */
const PICKED_BLOCKS_MAX = 4;

/** Gives the checked row of a seq. */
export type RowPicker = (seq: number) => Row | Promise<Row>;

/** A room's messages: the blocks in its table, and the rows that have come since. */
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
      let row = block.rowAt(seq);
      if (!row) {
        const wanted = Math.abs(toSeq - seq) + 1;
        const isAtEdge = block !== NO_BLOCK || (step < 0 && seq === this.#savedSeq);
        if (isAtEdge && ahead.length === 0)
          ahead = await this.#blocksWithin(seq, toSeq, step, bytesMax - bytes);
        block = blockIn(ahead[0], wanted);
        if (block.rowAt(seq)) ahead.shift();
        else block = await this.#blockOf(seq, wanted);
        row = block.rowAt(seq);
      }
      bytes += row?.length ?? 0;
      if (bytes > bytesMax && rows.length > 0) break;
      rows.push(this.#checked(block, row, seq));
    }
    return rows;
  }

  /** For one read of rows that may lie apart. Those that share a block share its read. */
  picker(): RowPicker {
    const blocks: Block[] = [];
    return (seq) => {
      for (const block of blocks) {
        const row = block.rowAt(seq);
        if (row) return this.#checked(block, row, seq);
      }
      return this.#blockOf(seq, 1).then((block) => {
        if (blocks.unshift(block) > PICKED_BLOCKS_MAX) blocks.pop();
        return this.#checked(block, block.rowAt(seq), seq);
      });
    };
  }

  /** The speaker of each seq from one to another. Damage fails no call here. */
  async speakers(firstSeq: number, lastSeq: number): Promise<number[]> {
    const speakers: number[] = [];
    for (let seq = firstSeq; seq <= lastSeq; ) {
      const block = (await this.#blockOf(seq, lastSeq - seq + 1).catch(unlessDamaged)) ?? NO_BLOCK;
      let row = block.rowAt(seq);
      do {
        speakers.push(row && isIntactIn(block, row, seq) ? speakerOfRow(row) : UNKNOWN);
        row = block.rowAt(++seq);
      } while (row && seq <= lastSeq);
    }
    return speakers;
  }

  /** Adds the recent rows to `entries`. Call the result once the table has them, to drop them from memory. */
  checkpoint(entries: NewEntry[]): () => void {
    const { count } = this.#recent;
    let lastSeq = this.#savedSeq;
    for (const rows of runsOf(this.#recent.all(), BLOCK_BYTES, (row) => row.length)) {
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

  #checked(block: Block, row: Row | undefined, seq: number): Row {
    if (!row) throw corrupt(this.#room, `seq ${seq} is missing`, seq);
    if (!isIntactIn(block, row, seq)) throw corrupt(this.#room, `seq ${seq} is damaged`, seq);
    return row;
  }

  /** The first few of the stored blocks that end within a range, in its direction. None, if it begins in memory. */
  async #blocksWithin(fromSeq: number, toSeq: number, step: number, bytesMax: number): Promise<Entry[]> {
    if (fromSeq > this.#savedSeq) return [];
    // A full stop follows the seq in a key, and sorts just before a slash.
    const [low, high] = [`r${sortable(Math.min(fromSeq, toSeq))}`, `r${sortable(Math.max(fromSeq, toSeq))}/`];
    if (step > 0) return this.#table.scan(low, high, BLOCKS_PER_SCAN, bytesMax);
    return this.#table.scanDown?.(low, high, BLOCKS_PER_SCAN, bytesMax) ?? [];
  }

  async #blockOf(seq: number, wanted: number): Promise<Block> {
    const [recent, savedSeq] = [this.#recent, this.#savedSeq];
    // A recent row was made here, or was checked when it was loaded.
    if (seq > savedSeq)
      return { rowAt: (at) => (at > savedSeq ? recent.at(at - savedSeq - 1) : undefined), isSound: true };
    return blockIn((await this.#table.scan(`r${sortable(seq)}`, "s", 1))[0], wanted);
  }
}
