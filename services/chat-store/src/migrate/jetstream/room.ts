import { standInForDigest } from "../../rules/erasure.js";
import type { TrimmedKey } from "../../rules/room.js";
import { StoredRoom } from "../../storage/embedded/layout/stored-room.js";
import { type Entry, type Table, unseal } from "../../storage/embedded/layout/table.js";
import type { RoomView } from "../../storage/room-view.js";
import type { RoomParts } from "./shard.js";

/** An entry "h<prefix>" has two bytes of its own, and then for each key a digest and a seq. */
const LIST = { from: "h", to: "i", headerBytes: 2, digestBytes: 16, seqBytes: 6 } as const;
const LISTS_PER_STEP = 4;

/** Format 2 kept scattered keys only as digests. A kept message has its key in its row, but a trimmed one has no more. */
class RoomWithDigests extends StoredRoom {
  readonly #table: Table;

  constructor({ table, greatestKey, earlier, last }: RoomParts, keyDigests: boolean) {
    const state = { ...last.state, keyDigests };
    super(last.room, table, { state, greatestKey });
    this.#table = table;
    for (const commit of [...earlier, { ...last, state }]) this.apply(commit);
  }

  override async *trimmedKeys(): AsyncGenerator<TrimmedKey[], void> {
    yield* super.trimmedKeys();
    yield* trimmedDigests(this.name, this.#table, this.state.firstSeq);
  }
}

export async function viewOf(parts: RoomParts): Promise<RoomView> {
  const { room, state } = parts.last;
  const { done } = await trimmedDigests(room, parts.table, state.firstSeq).next();
  return new RoomWithDigests(parts, !done);
}

/** No page is empty. */
async function* trimmedDigests(
  room: string,
  table: Table,
  firstSeq: number,
): AsyncGenerator<TrimmedKey[], void> {
  if (firstSeq === 1) return;
  for (let from: string | undefined = LIST.from; from !== undefined; ) {
    const entries: Entry[] = await table.scan(from, LIST.to, LISTS_PER_STEP);
    const trimmed = entries
      .flatMap((entry) => keysIn(unseal(room, entry)))
      .filter(([, seq]) => seq < firstSeq);
    if (trimmed.length > 0) yield trimmed;
    from = entries.length < LISTS_PER_STEP ? undefined : `${entries.at(-1)?.key}\0`;
  }
}

function keysIn(list: Buffer): TrimmedKey[] {
  const { headerBytes, digestBytes, seqBytes } = LIST;
  const keys: TrimmedKey[] = [];
  for (let at: number = headerBytes; at < list.length; at += digestBytes + seqBytes) {
    const digest = list.toString("hex", at, at + digestBytes);
    keys.push([standInForDigest(digest), list.readUIntBE(at + digestBytes, seqBytes)]);
  }
  return keys;
}
