import type { LRUCache } from "lru-cache";
import { formsOfKey, hasStandIns, isStandIn } from "../../rules/erasure.js";
import { mayHaveLinks, NO_LINKS, type ReactionCount } from "../../rules/links.js";
import {
  type ChatMessage,
  type Cursor,
  type EditList,
  type Links,
  scopedKey,
  type Tombstone,
  type TrimmedKey,
} from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import { andThen, type Eventual } from "../eventual.js";
import { OutdatedView } from "../outdated-view.js";
import type { HistoryPage, Mention, RoomView, TimelineRange, TombstonePlace } from "../room-view.js";
import type { Span } from "../traces.js";
import { listableAfter } from "./arrays.js";
import type { RoomMemories, RoomMemory } from "./memory/room-memories.js";
import { TAIL_LENGTH, type Tail } from "./memory/tail.js";
import { encodeRow, type MessageRow, messageOfRow, missing, parseRows } from "./message-rows.js";
import type { Question } from "./sql/question.js";
import { QUESTIONS } from "./sql/read-rooms.js";
import { TIMELINE_QUESTIONS } from "./sql/timeline.js";
import { TRACE_QUESTIONS } from "./sql/traces.js";
import { encodeTimeline, parseReactions } from "./timeline-rows.js";

const NO_METADATA = new Uint8Array();
const KEYS_PER_PAGE = 4096;

/** Gives an answer once the room's state has caught up with it. */
export type Ask = <Request, Value>(
  room: PostgresRoom,
  question: Question<Request, Value>,
  request: Request,
) => Promise<Value>;

/** Pages of timelines, and those of the log that were read newest first, as each member does on opening a room. */
export type PageCache = LRUCache<string, HistoryPage>;

export interface RoomCaches {
  readonly pages: PageCache;
  readonly memories: RoomMemories;
}

/** One row of `rooms`, and the rows that belong to it. */
export class PostgresRoom implements RoomView {
  readonly name: string;
  readonly id: number;
  state: RoomState;
  /** The newest version that the room is known to have reached. */
  versionHeard = 0;
  readonly #ask: Ask;
  readonly #pages: PageCache | undefined;
  readonly #memories: RoomMemories | undefined;

  constructor(name: string, id: number, state: RoomState, ask: Ask, caches?: RoomCaches) {
    this.#pages = caches?.pages;
    this.#memories = caches?.memories;
    this.name = name;
    this.id = id;
    this.state = state;
    this.#ask = ask;
  }

  async metadata(): Promise<Uint8Array> {
    if (this.state.metadataBytes === 0) return NO_METADATA;
    return Buffer.from((await this.#ask(this, QUESTIONS.metadata, {})) ?? "", "hex");
  }

  async messages(fromSeq: number, toSeq: number, bytesMax: number): Promise<ChatMessage[]> {
    return (await this.#rows(fromSeq, toSeq, bytesMax)).map(messageOfRow);
  }

  async encodedMessages(fromSeq: number, toSeq: number, bytesMax: number): Promise<Uint8Array[]> {
    const read = async (): Promise<HistoryPage> => ({
      messages: (await this.#rows(fromSeq, toSeq, bytesMax)).map(encodeRow),
      hasMore: false,
    });
    return (await (toSeq < fromSeq ? this.#cached(() => `${fromSeq} ${toSeq} ${bytesMax}`, read) : read()))
      .messages;
  }

  async timeline(range: TimelineRange, bytesMax: number): Promise<HistoryPage> {
    const { first, last, limit: count, newestFirst, parentSeq: parent, viewer = "" } = range;
    if (first > last) return { messages: [], hasMore: false };
    const [seq, end] = newestFirst ? [last, first] : [first, last];
    const request = {
      seq,
      end,
      count,
      parent,
      skipDeleted: Number(range.skipDeleted),
      bytes: wholeBytes(bytesMax),
    };
    const keyOf = (): string => {
      // Each later message that changes the page is a reply, or is silent.
      const { replyCount, silentCount, reactionCount } = this.state;
      return `${replyCount} ${silentCount} ${Object.values(request)} ${reactionCount > 0 ? viewer : ""}`;
    };
    return this.#cached(keyOf, async () => {
      const hex = await this.#ask(this, TIMELINE_QUESTIONS.timeline, { ...request, name: viewer });
      this.#checkUntrimmed(first, last);
      return encodeTimeline(this.name, hex, bytesMax);
    });
  }

  links(seqs: readonly number[]): Promise<Links[]> {
    const linksOf = async (seq: number): Promise<Links> => {
      const links = mayHaveLinks(this.state)
        ? await this.#ask(this, TIMELINE_QUESTIONS.links, { seq })
        : NO_LINKS;
      this.#checkUntrimmed(seq, seq);
      if (!links) throw missing(this.name, seq);
      return links;
    };
    return Promise.all(seqs.map(linksOf));
  }

  async reactions(seq: number, name: string): Promise<ReactionCount[]> {
    if (this.state.reactionCount === 0) return [];
    return parseReactions((await this.#ask(this, TIMELINE_QUESTIONS.reactions, { seq, name })) ?? "");
  }

  async reactionSeqs(seq: number, end: number, after: number, count: number): Promise<number[]> {
    if (this.state.reactionCount === 0) return [];
    return (await this.#ask(this, TIMELINE_QUESTIONS.reactionSeqs, { seq, end, after, count })) ?? [];
  }

  async mentions(name: string, seq: number, count: number): Promise<Mention[]> {
    if (this.state.lastMentionSeq <= seq) return [];
    return (await this.#ask(this, TRACE_QUESTIONS.mentions, { name, seq, count })) ?? [];
  }

  /** For `Traces.spans`. */
  async spans(name: string, seq: number, count: number): Promise<Span[]> {
    return (await this.#ask(this, TRACE_QUESTIONS.spans, { name, seq, count })) ?? [];
  }

  /** A commit checks keys as they were given, and not their stand-ins. */
  mayHoldKey(): boolean {
    return hasStandIns(this.state);
  }

  async seqOfKey(scoped: string): Promise<number | undefined> {
    if (this.state.headSeq === 0) return undefined;
    const [key = "", sender = ""] = scoped.split("\0");
    const forms = isStandIn(scoped) ? [scoped] : formsOfKey(scoped, this.name, this.state).slice(1);
    const [standIn = "", digest = ""] = forms.map((form) => form.slice(0, -1));
    return (await this.#ask(this, QUESTIONS.seqOfKey, { key, sender, standIn, digest })) ?? undefined;
  }

  /** A sweep moves keys from the first place to the second, so it hides none. */
  async *trimmedKeys(): AsyncGenerator<TrimmedKey[], void> {
    if (this.state.firstSeq === 1) return;
    const count = KEYS_PER_PAGE;
    const scoped = (page: Array<[string, number]>): TrimmedKey[] =>
      page.flatMap(([key, seq]) => (key ? [[scopedKey({ key, sender: "" }), seq] as const] : []));
    for (let seq: number | undefined = 0; seq !== undefined; ) {
      const page: Array<[string, number]> =
        (await this.#ask(this, QUESTIONS.unsweptKeys, { seq, count })) ?? [];
      yield scoped(page);
      seq = page[count - 1]?.[1];
    }
    for (let name: string | undefined = ""; name !== undefined; ) {
      const page: Array<[string, number]> =
        (await this.#ask(this, QUESTIONS.sweptKeys, { name, count })) ?? [];
      yield scoped(page);
      name = page[count - 1]?.[0];
    }
  }

  cursor(name: string): Eventual<Cursor | undefined> {
    const { state } = this;
    const known = state.cursorCount === 0 ? null : this.#memory?.cursors.at(state, name);
    if (known !== undefined) return known ?? undefined;
    return this.#ask(this, QUESTIONS.cursor, { name }).then((cursor) => {
      if (cursor) this.learn(state, ({ cursors }) => cursors.add(state.version, cursor));
      return cursor ?? undefined;
    });
  }

  async cursorsAfter(member: string, count: number): Promise<Cursor[]> {
    if (this.state.cursorCount === 0) return [];
    return (await this.#ask(this, QUESTIONS.cursorsAfter, { name: listableAfter(member), count })) ?? [];
  }

  async tombstones(from: TombstonePlace | number, count: number): Promise<Tombstone[]> {
    if (this.state.deletedCount === 0) return [];
    const [seq, ordinal] = typeof from === "number" ? [from, -1] : [from.headSeq, from.index];
    return (await this.#ask(this, QUESTIONS.tombstones, { seq, ordinal, count })) ?? [];
  }

  async isDeleted(seq: number): Promise<boolean> {
    return this.state.deletedCount > 0 && (await this.#ask(this, QUESTIONS.isDeleted, { seq })) === true;
  }

  async isErased(seq: number): Promise<boolean> {
    return this.state.erasedCount > 0 && (await this.#ask(this, QUESTIONS.isErased, { seq })) === true;
  }

  async countDeletedAfter(seq: number): Promise<number> {
    const { state } = this;
    if (state.deletedCount === 0) return 0;
    return this.#tailFor(seq)?.deletedAfter(state, seq) ?? this.#ask(this, QUESTIONS.deletedCount, { seq });
  }

  async undeletedSeqs(seq: number, end: number, count: number): Promise<number[]> {
    const seqs = await this.#ask(this, QUESTIONS.undeletedSeqs, { seq, end, count });
    this.#checkUntrimmed(seq, end);
    return seqs ?? [];
  }

  async editLists(seq: number, end: number): Promise<EditList[]> {
    if (this.state.silentCount === 0) return [];
    return (await this.#ask(this, QUESTIONS.editLists, { seq, end })) ?? [];
  }

  badge(name: string, seq: number, countMax: number): Eventual<number> {
    const count =
      this.#tailFor(seq)?.badge(this.state, name, seq) ?? this.#ask(this, QUESTIONS.badge, { name, seq });
    return andThen(count, (all) => Math.min(countMax, all));
  }

  async lastMessageSeq(): Promise<number> {
    const { headSeq, firstSeq, silentCount, deletedCount } = this.state;
    if (silentCount + deletedCount === 0) return headSeq < firstSeq ? 0 : headSeq;
    return this.#ask(this, QUESTIONS.lastMessageSeq, {});
  }

  strayMembers(): Promise<number> {
    return this.#ask(this, QUESTIONS.strayMembers, {});
  }

  get #memory(): RoomMemory | undefined {
    return this.#memories?.of(this, this.state);
  }

  /**
   * An audit counts the whole room's deleted messages, to check what is stored. The badge that goes with such a count
   * is read too, or it could be of an older version.
   */
  #tailFor(afterSeq: number): Tail | undefined {
    const { firstSeq, deletedCount } = this.state;
    return afterSeq < firstSeq && deletedCount > 0 ? undefined : this.#memory?.tail;
  }

  /** Remembers what is true in `state`. If the room has moved on, that may be of either state, or erased by now. */
  learn(state: RoomState, add: (memory: RoomMemory) => void): void {
    if (state === this.state && this.versionHeard <= state.version) this.#memories?.learn(this, state, add);
  }

  /** `keyOf` says what is asked for. Stored messages change only with the counts that are added to it here. */
  async #cached(keyOf: () => string, read: () => Promise<HistoryPage>): Promise<HistoryPage> {
    const keyNow = (): string => `${this.id} ${this.state.deletedCount} ${this.state.erasures} ${keyOf()}`;
    const key = keyNow();
    const cached = this.#pages?.get(key);
    if (cached) return cached;
    const page = await read();
    // Otherwise the page may be of either state.
    if (keyNow() === key) this.#pages?.set(key, page);
    return page;
  }

  async #rows(seq: number, end: number, bytesMax: number): Promise<MessageRow[]> {
    const { state } = this;
    const small = seq === end ? await this.#ask(this, QUESTIONS.smallMessage, { seq }) : null;
    const hex =
      small ?? (await this.#ask(this, QUESTIONS.messages, { seq, end, bytes: wholeBytes(bytesMax) }));
    this.#checkUntrimmed(seq, end);
    const rows = parseRows(this.name, hex ?? "", seq, end, Math.max(0, bytesMax));
    const newest = rows.filter((row) => row.seq > state.headSeq - TAIL_LENGTH);
    if (end < seq) newest.reverse();
    if (newest.length > 0)
      this.learn(state, ({ tail }) => {
        for (const row of newest) tail.add(state, row);
      });
    return rows;
  }

  #checkUntrimmed(fromSeq: number, toSeq: number): void {
    if (Math.min(fromSeq, toSeq) < this.state.firstSeq) throw new OutdatedView(this.name, "trimmed");
  }
}

function wholeBytes(bytesMax: number): number {
  return Math.max(0, Math.floor(bytesMax));
}
