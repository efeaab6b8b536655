import { decode } from "../record/codec.js";
import { POST_PREFIX } from "../record/keys.js";
import type { Entry, Sequel, SessionRecord, Slice, Snapshot } from "../record/record.js";

// A record keeps only the newest entry of each key. So a rival can replace an entry that a read was about to
// reach with one past the read's end. The read then has a hole, and may have neither value of that key.

/** After this many reads with holes, a reader asks its rivals to hold back their writes. */
const READS_BEFORE_TURN = 3;
/** The most reads of a sequel, and the most times that a snapshot is begun. */
const READS_MAX = 12;

/** What a caller needs of a session: all of it, or only its newest posts. */
export type Wanted = "whole" | "newest";

/** A snapshot that has no hole. */
export interface WholeSnapshot extends Snapshot, Pick<Sequel, "floor"> {}

/** Every read had holes, though the rivals were asked to hold back. */
export class Outrun extends Error {
  override readonly name = "Outrun";

  constructor() {
    super("other replicas kept replacing its entries before they could be read");
  }
}

/**
 * Gives `take` what was written after `revision`, and returns the last read. For "whole", that read has no hole,
 * or it throws Outrun. Undefined means that the record must be read from its start, or that `take` refused a slice.
 */
export async function readSequels(
  record: SessionRecord,
  revision: number,
  wanted: Wanted,
  take: (slice: Slice) => boolean | Promise<boolean>,
): Promise<Sequel | undefined> {
  let previous: Sequel | undefined;
  for (let reads = 1, reached = revision; reads <= READS_MAX; reads++) {
    const sequel = await record.since(reached);
    if (!sequel) return undefined;
    let holes = sequel.revision - reached;
    for await (const slice of sequel.parts) {
      if (!(await take(slice))) return undefined;
      holes -= slice.entries.length;
      reached = slice.revision;
    }
    if (holes === 0) return sequel;
    // The record has not grown, so no further read would fill them.
    if (sequel.revision === previous?.revision) return undefined;
    previous = sequel;
    if (reads < READS_BEFORE_TURN) continue;
    // A post is never replaced, so this caller can do with holes. A later read fills them.
    if (wanted === "newest") return sequel;
    record.wantTurn(true);
  }
  throw new Outrun();
}

/** The whole record, with no hole. It throws Outrun if that cannot be had. */
export async function readSnapshot(record: SessionRecord): Promise<WholeSnapshot> {
  for (let reads = 1; reads <= READS_MAX; reads++) {
    const snapshot = await record.restore();
    if (snapshot.revision === 0) return { ...snapshot, floor: 0 };
    const later: Entry[] = [];
    const last = await readSequels(record, snapshot.revision, "whole", ({ entries }) => {
      later.push(...entries);
      return true;
    });
    if (last) return extended(snapshot, later, last);
    // A rival has deleted the record meanwhile, or has replaced every entry of the snapshot.
    record.wantTurn(true);
  }
  throw new Outrun();
}

function extended(snapshot: Snapshot, later: readonly Entry[], { revision, floor }: Sequel): WholeSnapshot {
  const isPost = ({ key }: Entry): boolean => key.startsWith(POST_PREFIX);
  const standing = new Map(snapshot.standing.map((entry) => [entry.key, entry]));
  for (const entry of later) if (!isPost(entry)) standing.set(entry.key, entry);
  async function* postsAfter(ordinal: number): AsyncGenerator<readonly Entry[]> {
    yield* snapshot.postsAfter(ordinal);
    yield later.filter(isPost);
  }
  // A snapshot that is all holes has only an estimate of the newest ordinal. Any later entry has the ordinal itself.
  const usedOrdinalMax = later.some((entry) => decode(entry)) ? 0 : snapshot.usedOrdinalMax;
  return { ...snapshot, standing: [...standing.values()], postsAfter, revision, floor, usedOrdinalMax };
}
