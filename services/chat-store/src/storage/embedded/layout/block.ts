import { crc32 } from "node:zlib";
import { hasSeq, isIntact, type Row, rowsIn } from "./row.js";
import { type Entry, type NewEntry, sortable } from "./table.js";

/** Consecutive rows. In a table they are joined under "r<last seq>.<count>". */
export interface Block {
  /** The unchecked row of a seq, if it has one. */
  rowAt(seq: number): Row | undefined;
  /** Its bytes are known to be as they were made, so its rows' own checksums need no test. */
  readonly isSound: boolean;
}

export const NO_BLOCK: Block = { rowAt: () => undefined, isSound: false };
/** A row's checksum takes about as long as its share of the block's does for this many. */
const ROWS_PER_CHECK = 4;

/** `wanted` is about how many of its rows will be read. */
export function blockIn(entry: Entry | undefined, wanted: number): Block {
  const seqs = entry && seqsOfBlock(entry.key);
  if (!entry || !seqs) return NO_BLOCK;
  const { firstSeq, lastSeq, count } = seqs;
  const { value, checksum } = entry;
  const rowAt = rowsIn(value, count);
  return {
    rowAt: (seq) => (seq >= firstSeq && seq <= lastSeq ? rowAt(seq - firstSeq) : undefined),
    isSound: checksum !== undefined && wanted * ROWS_PER_CHECK >= count && crc32(value) === checksum,
  };
}

export function isIntactIn({ isSound }: Block, row: Row, seq: number): boolean {
  return isSound ? hasSeq(row, seq) : isIntact(row, seq);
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
