import { createHash } from "node:crypto";
import { emptyRoom, type RoomChange, type RoomState } from "../rules/room.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";

const PAGE_ITEMS_MAX = 2048;
const PAGE_BYTES_MAX = 1024 * 1024;
/** All but those that each store keeps for itself. */
const COMPARED_COUNTERS = (Object.keys(emptyRoom(0)) as Array<keyof RoomState>).filter(
  (name) => !["version", "membershipChanges", "scrubbed"].includes(name),
);

/** A part of what a room holds. */
export type RoomPage = Partial<Pick<RoomChange, "messages" | "tombstones" | "cursors">> & {
  readonly metadata?: Uint8Array;
};

/** All that a reader can see of a room that takes no writes: its messages, tombstones, cursors and metadata. */
export async function* pagesOf(room: RoomView): AsyncGenerator<RoomPage, void> {
  const { firstSeq, headSeq, deletedCount, metadataBytes } = room.state;
  for (let seq = firstSeq; seq <= headSeq; ) {
    const messages = await room.messages(seq, Math.min(headSeq, seq + PAGE_ITEMS_MAX - 1), PAGE_BYTES_MAX);
    yield { messages };
    seq += messages.length;
  }
  for (let from: TombstonePlace | number | undefined = 0; deletedCount > 0 && from !== undefined; ) {
    const tombstones = await room.tombstones(from, PAGE_ITEMS_MAX);
    yield { tombstones };
    from = tombstones[PAGE_ITEMS_MAX - 1];
  }
  for (let after: string | undefined = ""; after !== undefined; ) {
    const cursors = await room.cursorsAfter(after, PAGE_ITEMS_MAX);
    yield { cursors };
    after = cursors[PAGE_ITEMS_MAX - 1]?.member;
  }
  if (metadataBytes > 0) yield { metadata: await room.metadata() };
}

/** A hash of a room's counters and pages. It is the same in any store, wherever the pages are cut. */
export class RoomDigest {
  readonly #hash = createHash("sha256");
  readonly #firstSeq: number;

  constructor(state: RoomState) {
    this.#firstSeq = state.firstSeq;
    this.#add(COMPARED_COUNTERS.map((name) => state[name]));
  }

  add({ messages = [], tombstones = [], cursors = [], metadata }: RoomPage): void {
    for (const { seq, epochMs, kind, sender, key, silent, replacesSeq, body } of messages) {
      this.#add([seq, epochMs, kind, sender, key, silent, replacesSeq, body.length]);
      this.#hash.update(body);
    }
    // A store need not keep the tombstones of trimmed messages.
    for (const { seq, headSeq, index } of tombstones)
      if (seq >= this.#firstSeq) this.#add([seq, headSeq, index]);
    for (const {
      member,
      deliveredSeq,
      readSeq,
      joined,
      left,
      startSeq,
      hiddenSeq,
      devices = [],
    } of cursors) {
      const marks = devices.map((mark) => [mark.device, mark.deliveredSeq, mark.registration]);
      this.#add([member, deliveredSeq, readSeq, joined, left, startSeq, hiddenSeq, marks]);
    }
    if (metadata) this.#hash.update(metadata);
  }

  finish(): string {
    return this.#hash.digest("hex");
  }

  #add(fields: unknown[]): void {
    this.#hash.update(JSON.stringify(fields));
  }
}

export async function digestOf(room: RoomView): Promise<string> {
  const digest = new RoomDigest(room.state);
  for await (const page of pagesOf(room)) digest.add(page);
  return digest.finish();
}
