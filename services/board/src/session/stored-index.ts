import type { Board, Summary } from "../model/board.js";
import type { IndexPart } from "../model/posts/post-index.js";
import { decodeIndexValue, encodeIndexValue, indexedThrough } from "../record/index-entries.js";
import { INDEX_PART_POSTS, INDEX_SUMMARY, indexPartName } from "../record/keys.js";
import type { Entry } from "../record/record.js";
import type { Context } from "./context.js";
import type { Pace } from "./pace.js";
import { entryBytes } from "./write.js";

// A record holds a copy of its session's index, so that a load need not decode every post. It is a chain of
// parts, each of which begins where the one before ends, and a summary of the rest of the board at the chain's
// end. A part is written after its posts, and so outlasts them. All of it can be made again from the posts.

interface StoredSummary {
  readonly board: Summary;
  /** The keys of the entries that could not be decoded. */
  readonly damaged: readonly string[];
}

/**
 * Gives an empty board the index of its posts from the ordinal `floor` on, and returns the summary that goes
 * with it. Undefined, with the board untouched, if the entries do not hold all of that.
 */
export async function unpackIndex(
  board: Board,
  entries: readonly Entry[],
  floor: number,
  pace: Pace,
): Promise<StoredSummary | undefined> {
  const byKey = new Map(entries.map((entry) => [entry.key, entry]));
  const summary = decodeIndexValue<StoredSummary>(INDEX_SUMMARY, byKey);
  if (!summary || summary.board.head < floor) return undefined;
  const parts: IndexPart[] = [];
  for (let through = summary.board.head; through >= Math.max(floor, 1); ) {
    if (pace.isDue) await pace.rest();
    const part = decodeIndexValue<IndexPart>(indexPartName(through), byKey);
    if (part?.through !== through || part.after >= through) return undefined;
    parts.push(part);
    through = part.after;
  }
  board.posts.raiseFloor(floor);
  for (let part = parts.pop(); part; part = parts.pop()) {
    if (pace.isDue) await pace.rest();
    board.posts.index.unpack(part);
  }
  return summary;
}

/** Makes the entries that extend a stored index. Each load of a session has one of its own. */
export class IndexWriter {
  readonly #context: Context;
  readonly #nextId: () => string;
  /** The ordinal that the stored parts reach. */
  #through: number;
  /** A reader must not push posts out of a full record, so until a post comes the index gets only this room. */
  #spareBytes: number;

  constructor(context: Context, nextId: () => string, through: number, recordBytes: number) {
    this.#context = context;
    this.#nextId = nextId;
    this.#through = through;
    this.#spareBytes = context.conf.retention_bytes_max - recordBytes;
  }

  isDue({ posts: { index } }: Board): boolean {
    const hasNews = index.ordinalBefore(INDEX_PART_POSTS - 1) > this.#through;
    return hasNews && this.#spareBytes > 0 && this.#context.store.durable;
  }

  /** The next part if one is due, and with the last the summary. The board must show only what is stored. */
  next(board: Board, damaged: ReadonlySet<string>): Entry[] {
    if (!this.isDue(board)) return [];
    const { head, intake } = board;
    const part = board.posts.index.pack(this.#through, INDEX_PART_POSTS, head);
    const { through } = part;
    const encode = (name: string, value: IndexPart | StoredSummary): Entry[] =>
      encodeIndexValue(
        name,
        value,
        { through, head, intake },
        this.#context.store.valueBytesMax,
        this.#nextId,
      );
    const entries = encode(indexPartName(through), part);
    if (through === head)
      entries.push(...encode(INDEX_SUMMARY, { board: board.summary(), damaged: [...damaged] }));
    for (const entry of entries) this.#spareBytes -= entryBytes({ entry });
    return this.#spareBytes > 0 ? entries : [];
  }

  /** Notes entries of the index that any replica has stored. */
  noteStored(entries: readonly Entry[]): void {
    for (const entry of entries) this.#through = indexedThrough(entry) ?? this.#through;
  }

  notePost(): void {
    this.#spareBytes = Number.POSITIVE_INFINITY;
  }
}
