import { createHash } from "node:crypto";
import { countMessage, type RoomChange } from "../rules/room.js";
import { emptyRoom, type RoomState } from "../rules/room-state.js";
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

/** The counters that a room's copy gets. Formats 1 and 2 lack the time of the oldest message. */
export async function countersOfCopy(room: RoomView): Promise<RoomState> {
  const { state } = room;
  if (state.oldestMs > 0 || state.firstSeq > state.headSeq) return state;
  const counted = { ...state };
  for (const oldest of await room.messages(state.firstSeq, state.firstSeq, 0)) countMessage(counted, oldest);
  return { ...state, oldestMs: counted.oldestMs };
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
    for (const message of messages) {
      const { seq, epochMs, kind, sender, key, silent, mentions, body } = message;
      const links = [message.replacesSeq, message.parentSeq, message.reactsToSeq];
      this.#add([seq, epochMs, kind, sender, key, silent, links, mentions, body.length]);
      this.#hash.update(body);
    }
    // A store need not keep the tombstones of trimmed messages.
    for (const { seq, headSeq, index } of tombstones)
      if (seq >= this.#firstSeq) this.#add([seq, headSeq, index]);
    for (const cursor of cursors) {
      const { member, deliveredSeq, readSeq, joined, left, startSeq, hiddenSeq, devices = [] } = cursor;
      const marks = devices.map((mark) => [mark.device, mark.deliveredSeq, mark.registration]);
      const settings = [cursor.muted, cursor.metadata];
      this.#add([member, deliveredSeq, readSeq, joined, left, startSeq, hiddenSeq, marks, settings]);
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

export async function digestOf(room: RoomView, state = room.state): Promise<string> {
  const digest = new RoomDigest(state);
  for await (const page of pagesOf(room)) digest.add(page);
  return digest.finish();
}
