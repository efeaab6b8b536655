import { linkedSeq, NO_LINKS } from "../../../rules/links.js";
import type { EditList, Links } from "../../../rules/room.js";
import type { Commit } from "./commit.js";
import { JsonMap } from "./json-map.js";
import { isDamagedRow, outlineOf } from "./row.js";
import type { RowPicker } from "./row-log.js";
import { SeqBitmap } from "./seq-bitmap.js";
import { LETTER, type NewEntry, type Table } from "./table.js";

/** The key that says that the bitmaps lack no edit. It sorts after them. */
const WHOLE_KEY = `${LETTER.linked}~`;

/**
 * Which of a room's messages are edits, replies or reactions. A room that format 2 stored has no bitmaps of them, so
 * its edits are taken from its edit lists on first use, and the next checkpoint stores them.
 */
export class LinkedSeqs {
  readonly #room: string;
  readonly #table: Table;
  readonly #bitmap: SeqBitmap;
  /** Resolves once the bitmap lacks no edit. */
  #whole: Promise<void> | undefined;
  #owesWholeKey = false;

  constructor(room: string, table: Table) {
    this.#table = table;
    this.#room = room;
    this.#bitmap = new SeqBitmap(room, table, LETTER.linked);
  }

  add({ rows, state }: Commit): void {
    let seq = state.headSeq - rows.length;
    let silentCount = 0;
    for (const row of rows) {
      seq++;
      if (isDamagedRow(row)) continue;
      const outline = outlineOf(row);
      if (linkedSeq(outline) > 0) this.#bitmap.add(seq);
      if (outline.silent) silentCount++;
    }
    // No earlier message is silent, so none is an edit.
    if (silentCount > 0 && silentCount === state.silentCount) this.#owesWholeKey = true;
  }

  async bitmap(): Promise<SeqBitmap> {
    this.#whole ??= this.#addEarlierEdits().catch((error: unknown) => {
      this.#whole = undefined;
      throw error;
    });
    await this.#whole;
    return this.#bitmap;
  }

  /** Reads only the rows that have a link. */
  async linksOf(seqs: readonly number[], rowOf: RowPicker): Promise<Links[]> {
    const isLinked = await (await this.bitmap()).among(seqs);
    const found = new Map<number, Links>();
    for (const seq of seqs.filter(isLinked).sort((a, b) => a - b)) {
      const { replacesSeq, parentSeq, reactsToSeq } = outlineOf(await rowOf(seq));
      found.set(seq, { replacesSeq, parentSeq, reactsToSeq });
    }
    return seqs.map((seq) => found.get(seq) ?? NO_LINKS);
  }

  /** Adds what is new to `entries`. Call the result once the table has them. A damaged bitmap stays as it is. */
  async checkpoint(entries: NewEntry[]): Promise<() => void> {
    const owed = this.#owesWholeKey;
    if (owed) entries.push({ key: WHOLE_KEY, value: Buffer.alloc(0) });
    const { settle } = await this.#bitmap.checkpoint(entries);
    return () => {
      settle();
      if (owed) this.#owesWholeKey = false;
    };
  }

  async #addEarlierEdits(): Promise<void> {
    if (this.#owesWholeKey || (await this.#table.scan(WHOLE_KEY, `${WHOLE_KEY}\0`, 1)).length > 0) return;
    // The edits in lists that the table lacks came with commits, so they have been added.
    const lists = new JsonMap<EditList>(this.#room, this.#table, LETTER.editLists);
    for await (const [, { edits }] of lists.walk("", "~")) for (const seq of edits) this.#bitmap.add(seq);
    this.#owesWholeKey = true;
  }
}
