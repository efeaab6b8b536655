import type { ReactionCount } from "../../../rules/links.js";
import type { Mention, RoomView, TimelineRange } from "../../room-view.js";
import type { Commit } from "./commit.js";
import { JsonMap } from "./json-map.js";
import { LinkBacklog } from "./link-backlog.js";
import {
  bucketKey,
  countsKey,
  type Item,
  LIST,
  type LinkCounts,
  type MentionItem,
  type OwnReaction,
  ownKey,
  SHARING_SEQS,
} from "./link-entries.js";
import type { RowLog } from "./row-log.js";
import type { SeqBitmap } from "./seq-bitmap.js";
import { LETTER, type NewEntry, type Table } from "./table.js";

/** A message's counts, and one member's part in them. */
export interface Responses {
  readonly counts: LinkCounts;
  readonly own: readonly OwnReaction[];
}

/**
 * A room's replies, reactions and mentions, by what they name. A commit only adds to a backlog, which is worked off
 * before a read or a checkpoint.
 */
export class LinkIndex {
  readonly #room: Pick<RoomView, "name" | "state">;
  readonly #counts: JsonMap<readonly LinkCounts[]>;
  readonly #lists: JsonMap<readonly Item[]>;
  readonly #backlog: LinkBacklog;

  constructor(room: Pick<RoomView, "name" | "state">, table: Table, rows: RowLog, deleted: SeqBitmap) {
    this.#room = room;
    this.#counts = new JsonMap(room.name, table, LETTER.linkCounts);
    this.#lists = new JsonMap(room.name, table, LETTER.linkLists);
    this.#backlog = new LinkBacklog({ room, rows, deleted, counts: this.#counts, lists: this.#lists });
  }

  add(commit: Commit): void {
    this.#backlog.add(commit);
  }

  /** For each of some sorted seqs, unless it has no counts. */
  async responses(
    seqs: readonly number[],
    viewer: string | undefined,
  ): Promise<Array<Responses | undefined>> {
    await this.#backlog.workOff();
    const found: Array<Responses | undefined> = [];
    let [shared, entry, own]: [number, readonly LinkCounts[], readonly OwnReaction[]] = [-1, [], []];
    for (const seq of seqs) {
      if (Math.floor(seq / SHARING_SEQS) !== shared) {
        shared = Math.floor(seq / SHARING_SEQS);
        entry = (await this.#counts.get(countsKey(seq))) ?? [];
        const items = viewer && entry.length > 0 ? await this.#lists.get(ownKey(seq, viewer)) : undefined;
        own = (items ?? []) as readonly OwnReaction[];
      }
      const counts = entry.find((held) => held[0] === seq);
      found.push(counts && { counts, own: own.filter((reaction) => reaction[2] === seq) });
    }
    return found;
  }

  async reactions(seq: number, viewer: string): Promise<ReactionCount[]> {
    const [responses] = seq < this.#room.state.firstSeq ? [] : await this.responses([seq], viewer);
    if (!responses) return [];
    return responses.counts[3].map(([body, count]) => ({
      body: Buffer.from(body, "latin1"),
      count,
      ownSeq: ownSeqOf(responses, body),
    }));
  }

  async reactionSeqs(fromSeq: number, toSeq: number, afterSeq: number, limit: number): Promise<number[]> {
    await this.#backlog.workOff();
    const firstSeq = Math.max(afterSeq + 1, this.#room.state.firstSeq);
    const found: number[] = [];
    for await (const [, items] of this.#lists.walk(LIST.reactions(fromSeq), LIST.reactions(toSeq + 1))) {
      for (const [seq] of items) if (seq >= firstSeq) found.push(seq);
      if (found.length >= limit) break;
    }
    return found.slice(0, limit);
  }

  /** Up to `limit` seqs of a thread's replies, in the order of the range. */
  async replies(
    { parentSeq, first, last, newestFirst, skipDeleted }: TimelineRange,
    limit: number,
  ): Promise<number[]> {
    await this.#backlog.workOff();
    // A reply that is deleted meanwhile moves from the first list to the second, so it may be in both.
    const lists = [LIST.replies(parentSeq), ...(skipDeleted ? [] : [LIST.deletedReplies(parentSeq)])];
    const seqs = new Set<number>();
    for (const list of lists)
      for (const [seq] of await this.#items(list, first, last, newestFirst, limit)) seqs.add(seq);
    return [...seqs].sort((a, b) => (newestFirst ? b - a : a - b)).slice(0, limit);
  }

  async mentions(member: string, afterSeq: number, limit: number): Promise<Mention[]> {
    await this.#backlog.workOff();
    const { firstSeq, headSeq } = this.#room.state;
    const items = await this.#items(
      LIST.mentions(member),
      Math.max(afterSeq + 1, firstSeq),
      headSeq,
      false,
      limit,
    );
    return (items as MentionItem[]).map(([seq, silent, replacesSeq]) => ({
      seq,
      silent: silent === 1,
      replacesSeq,
    }));
  }

  /** Adds the entries of the commits so far, and of no later one. Call the result once the table has them. */
  checkpoint(entries: NewEntry[]): Promise<() => void> {
    return this.#backlog.workOffThen(() => {
      const steps = [this.#counts.checkpoint(entries), this.#lists.checkpoint(entries)];
      return () => {
        for (const step of steps) step();
      };
    });
  }

  async #items(
    list: string,
    firstSeq: number,
    lastSeq: number,
    down: boolean,
    limit: number,
  ): Promise<Item[]> {
    const found: Item[] = [];
    if (firstSeq > lastSeq) return found;
    const entries = this.#lists.walk(bucketKey(list, firstSeq), `${bucketKey(list, lastSeq)}\0`, down);
    for await (const [, items] of entries) {
      const wanted = items.filter(([seq]) => seq >= firstSeq && seq <= lastSeq);
      if (found.push(...(down ? wanted.reverse() : wanted)) >= limit) break;
    }
    return found.slice(0, limit);
  }
}

/** The viewer's reaction of one body, or 0. Only an unfinished import can have two, and then it is the later. */
export function ownSeqOf({ own }: Responses, body: string): number {
  let seq = 0;
  for (const reaction of own) if (reaction[1] === body) seq = reaction[0];
  return seq;
}
