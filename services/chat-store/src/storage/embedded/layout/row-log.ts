import { runsOf } from "@postroom/shared/runs";
import { corrupt, unlessDamaged } from "../../damage.js";
import { isDamagedRow, isIntact, type Row, speakerOfRow, splitRows } from "./row.js";
import { UNKNOWN } from "./speakers.js";
import { type NewEntry, sortable, type Table } from "./table.js";

const BLOCK_BYTES = 32 * 1024;

interface Block {
  readonly firstSeq: number;
  readonly rows: readonly Row[];
}

/** A room's messages. In the table they are blocks of consecutive rows, under "r<last seq>.<count>". */
export class RowLog {
  readonly #room: string;
  readonly #table: Table;
  #recent: Row[] = [];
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
    let block: Block = { firstSeq: 0, rows: [] };
    for (let seq = fromSeq; seq !== toSeq + step; seq += step) {
      let row = block.rows[seq - block.firstSeq];
      if (!row) {
        block = await this.#blockOf(seq);
        row = block.rows[seq - block.firstSeq];
      }
      if (!row) throw corrupt(this.#room, `seq ${seq} is missing`, seq);
      bytes += row.length;
      if (bytes > bytesMax && rows.length > 0) break;
      if (!isIntact(row, seq)) throw corrupt(this.#room, `seq ${seq} is damaged`, seq);
      rows.push(row);
    }
    return rows;
  }

  /** The speaker of each seq from one to another. Damage fails no call here. */
  async speakers(firstSeq: number, lastSeq: number): Promise<number[]> {
    const speakers: number[] = [];
    for (let seq = firstSeq; seq <= lastSeq; ) {
      const recent = seq > this.#headSeq - this.#recent.length;
      const block = await this.#blockOf(seq).catch(unlessDamaged);
      do {
        const row = block?.rows[seq - block.firstSeq];
        // A recent row was made here, or was checked when it was loaded.
        const intact = row && (recent ? !isDamagedRow(row) : isIntact(row, seq));
        speakers.push(intact ? speakerOfRow(row) : UNKNOWN);
      } while (++seq <= lastSeq && block?.rows[seq - block.firstSeq]);
    }
    return speakers;
  }

  /** Adds the recent rows to `entries`. Call the result once the table has them, to drop them from memory. */
  checkpoint(entries: NewEntry[]): () => void {
    const count = this.#recent.length;
    let lastSeq = this.#headSeq - count;
    for (const rows of runsOf(this.#recent, BLOCK_BYTES, (row) => row.length)) {
      lastSeq += rows.length;
      entries.push(blockEntry(lastSeq, rows));
    }
    return () => {
      this.#recent = this.#recent.slice(count);
    };
  }

  async #blockOf(seq: number): Promise<Block> {
    const firstRecent = this.#headSeq - this.#recent.length + 1;
    if (seq >= firstRecent) return { firstSeq: firstRecent, rows: this.#recent };
    const [entry] = await this.#table.scan(`r${sortable(seq)}`, "s", 1);
    const seqs = entry && seqsOfBlock(entry.key);
    if (!entry || !seqs) return { firstSeq: seq, rows: [] };
    return { firstSeq: seqs.firstSeq, rows: splitRows(entry.value, seqs.count) };
  }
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
