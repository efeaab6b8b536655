import type { ChangeDetails } from "../../../rules/room.js";
import { JsonMap } from "./json-map.js";
import { decodeRow, encodeRow, type Row } from "./row.js";
import { LETTER, type NewEntry, numberAt, sortable, type Table } from "./table.js";

const BUCKET_SEQS = 2048;

export type Unmentioned = NonNullable<ChangeDetails["unmentioned"]>;

/** Takes the erased names out of a row's mentions. */
export type Unmention = (row: Row, seq: number) => Row;

const bucketOf = (seq: number): number => Math.floor(seq / BUCKET_SEQS);

/**
 * The mentions that are erased but may still be in their rows, under "w<bucket of seqs><version of the commit>".
 * A scrub rewrites the rows and then removes these, so read these first and the rows second.
 */
export class ErasedMentions {
  readonly #entries: JsonMap<Unmentioned>;

  constructor(room: string, table: Table) {
    this.#entries = new JsonMap(room, table, LETTER.erasedMentions);
  }

  add({ member, seqs }: Unmentioned, version: number): void {
    const buckets = new Map<number, number[]>();
    for (const seq of seqs) {
      const bucket = buckets.get(bucketOf(seq)) ?? [];
      bucket.push(seq);
      buckets.set(bucketOf(seq), bucket);
    }
    for (const [bucket, some] of buckets)
      this.#entries.set(sortable(bucket) + sortable(version), { member, seqs: some });
  }

  /** For the rows from `firstSeq` to `lastSeq`. Undefined if they need nothing. */
  async between(firstSeq: number, lastSeq: number): Promise<Unmention | undefined> {
    const erased = new Map<number, string[]>();
    const entries = this.#entries.walk(sortable(bucketOf(firstSeq)), sortable(bucketOf(lastSeq) + 1));
    for await (const [, { member, seqs }] of entries)
      for (const seq of seqs)
        if (seq >= firstSeq && seq <= lastSeq) erased.set(seq, [...(erased.get(seq) ?? []), member]);
    if (erased.size === 0) return undefined;
    return (row, seq) => {
      const members = erased.get(seq);
      if (!members) return row;
      const message = decodeRow(row);
      return encodeRow({ ...message, mentions: message.mentions.filter((name) => !members.includes(name)) });
    };
  }

  checkpoint(entries: NewEntry[]): () => void {
    return this.#entries.checkpoint(entries);
  }
}

/** The version of the commit that made the table's entry of this key. */
export function versionOfErasedMentions(key: string): number {
  return numberAt(key, 1 + sortable(numberAt(key, 1)).length);
}
