import { setImmediate as nextTurn } from "node:timers/promises";
import { isErased } from "../../../rules/erasure.js";
import { NO_LINKS } from "../../../rules/links.js";
import { unlessDamaged } from "../../damage.js";
import type { RoomView } from "../../room-view.js";
import type { Commit } from "./commit.js";
import type { JsonMap } from "./json-map.js";
import { type Item, knownFrom, type LinkCounts, type Linking } from "./link-entries.js";
import { LinkUpdate } from "./link-update.js";
import { decodeRow, isDamagedRow, outlineOf, type Row } from "./row.js";
import type { RowLog } from "./row-log.js";
import type { SeqBitmap } from "./seq-bitmap.js";

const EVENTS_PER_TURN = 512;
const MENTIONS_PER_TURN = 2048;

/** What a commit did to one message. */
type Event =
  | { readonly seq: number; readonly did: "add" | "delete" | "erase" }
  | { readonly seq: number; readonly did: "edit"; readonly editSeq: number }
  | { readonly seq: number; readonly did: "unmention"; readonly member: string };

interface Parts {
  readonly room: Pick<RoomView, "state">;
  readonly rows: RowLog;
  readonly deleted: SeqBitmap;
  readonly counts: JsonMap<readonly LinkCounts[]>;
  readonly lists: JsonMap<readonly Item[]>;
}

const UNKNOWN = { ...NO_LINKS, sender: "", body: new Uint8Array(), silent: false, mentions: [] };

/** What the link index has yet to take in. That needs reads of the table, for which a commit cannot wait. */
export class LinkBacklog {
  readonly #parts: Parts;
  #events: Event[] = [];
  /** The end of the latest `workOffThen`. It never rejects. */
  #turn: Promise<unknown> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  add({ state: { headSeq }, rows, tombstones, details }: Commit): void {
    const events = this.#events;
    let added = headSeq - rows.length;
    for (const row of rows) {
      added++;
      if (!isDamagedRow(row) && isIndexed(row)) events.push({ seq: added, did: "add" });
    }
    // In an import these may come before their messages, which then find themselves deleted or erased.
    for (const { seq } of tombstones) if (seq <= headSeq) events.push({ seq, did: "delete" });
    if (!details) return;
    for (const seq of details.erasedSeqs ?? []) if (seq <= headSeq) events.push({ seq, did: "erase" });
    for (const { seq, edits } of details.editLists ?? [])
      events.push({ seq, did: "edit", editSeq: edits.at(-1) ?? 0 });
    if (!details.unmentioned) return;
    const { member, seqs } = details.unmentioned;
    for (const seq of seqs) events.push({ seq, did: "unmention", member });
  }

  /** Has the index take in every commit so far. */
  workOff(): Promise<void> | undefined {
    return this.#events.length > 0 ? this.workOffThen(() => {}) : undefined;
  }

  /** Runs `then` while the index has every commit so far, and no later one. */
  workOffThen<Result>(then: () => Result): Promise<Result> {
    const last = this.#events.at(-1);
    const result = Promise.resolve(this.#turn).then(async () => {
      await this.#takeIn(last ? this.#events.indexOf(last) + 1 : 0);
      return then();
    });
    this.#turn = result.then(
      () => {},
      () => {},
    );
    return result;
  }

  async #takeIn(count: number): Promise<void> {
    let done = 0;
    try {
      while (done < count) {
        if (done > 0) await nextTurn();
        const events = this.#events.slice(done, Math.min(count, done + EVENTS_PER_TURN));
        done += await this.#update(events);
      }
    } finally {
      this.#events = this.#events.slice(done);
    }
  }

  /** Takes in the first of these events, as many as one turn has time for, and gives their count. */
  async #update(all: readonly Event[]): Promise<number> {
    const { room, deleted, counts, lists } = this.#parts;
    const { firstSeq } = room.state;
    const { messages, count } = await this.#messagesOf(all, firstSeq);
    // A trimmed message names only trimmed ones, so it is in no count that can still be read.
    const events = all.slice(0, count).filter(({ seq }) => seq >= firstSeq);
    const addedSeqs = events.filter(({ did }) => did === "add").map(({ seq }) => seq);
    const isDeleted =
      room.state.deletedCount > 0 ? await deleted.among(addedSeqs).catch(unlessDamaged) : undefined;
    const update = new LinkUpdate(counts, lists, firstSeq);
    for (const event of events) {
      if (event.did === "edit") update.edit(event.seq, event.editSeq);
      else if (event.did === "unmention") await update.unmention(event.member, event.seq);
      else {
        for (const message of messages.get(event.seq) ?? []) {
          const isNew = event.did === "add";
          if (isNew) await update.add(message);
          if (event.did === "erase" || (isNew && isErased(message))) await update.erase(message);
          else if (!isNew || isDeleted?.(event.seq)) await update.delete(message);
        }
      }
    }
    await update.finish();
    return count;
  }

  /** What the index needs of the first `count` events' messages, by seq: in one piece, or in several if its row is damaged. */
  async #messagesOf(
    events: readonly Event[],
    firstSeq: number,
  ): Promise<{ messages: Map<number, Linking[]>; count: number }> {
    const rowOf = this.#parts.rows.picker();
    const messages = new Map<number, Linking[]>();
    const damaged = new Set<number>();
    let [count, mentionCount] = [0, 0];
    for (const { seq, did } of events) {
      if (mentionCount >= MENTIONS_PER_TURN) break;
      count++;
      if (seq < firstSeq || did === "edit" || did === "unmention") continue;
      try {
        const row = await rowOf(seq);
        if (!isIndexed(row)) continue;
        const message = linkingOf(row);
        messages.set(seq, [message]);
        mentionCount += message.mentions.length;
      } catch (error) {
        unlessDamaged(error);
        damaged.add(seq);
      }
    }
    if (damaged.size > 0) await this.#searchIndex(damaged, messages).catch(unlessDamaged);
    return { messages, count };
  }

  /** Reads the whole index for what it has of some messages, so that even a damaged one can be taken out of it. */
  async #searchIndex(seqs: ReadonlySet<number>, messages: Map<number, Linking[]>): Promise<void> {
    for await (const [key, items] of this.#parts.lists.walk("", "~")) {
      for (const item of items) {
        const [seq] = item;
        if (seqs.has(seq))
          messages.set(seq, [...(messages.get(seq) ?? []), { ...UNKNOWN, seq, ...knownFrom(key, item) }]);
      }
    }
  }
}

function isIndexed(row: Row): boolean {
  const { parentSeq, reactsToSeq, mentionsAt } = outlineOf(row);
  return parentSeq + reactsToSeq > 0 || mentionsAt < row.length;
}

/** It does not hold on to the row, which may be large. */
function linkingOf(row: Row): Linking {
  const message = decodeRow(row);
  return { ...message, body: message.reactsToSeq > 0 ? Uint8Array.from(message.body) : UNKNOWN.body };
}
