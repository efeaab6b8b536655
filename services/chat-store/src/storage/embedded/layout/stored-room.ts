import { formsOfKey, hasStandIns, isStandIn, standInFor } from "../../../rules/erasure.js";
import type { ReactionCount } from "../../../rules/links.js";
import { mayHaveLinks } from "../../../rules/links.js";
import type { ChatMessage, Cursor, EditList, Links, Tombstone, TrimmedKey } from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
import { type Eventual, orElse } from "../../eventual.js";
import { OutdatedView } from "../../outdated-view.js";
import type { HistoryPage, Mention, RoomView, TimelineRange, TombstonePlace } from "../../room-view.js";
import { Badges } from "./badges.js";
import type { Checkpoint, RoomBase } from "./checkpoint.js";
import type { Commit } from "./commit.js";
import type { CursorCache } from "./cursor-cache.js";
import { JsonMap } from "./json-map.js";
import { KeyIndex } from "./key-index.js";
import { RoomCursors } from "./room-cursors.js";
import { RoomLinks } from "./room-links.js";
import { decodeRow, encodedAsDeleted, encodedMessage, erasedRow, type Row } from "./row.js";
import { RowLog } from "./row-log.js";
import { SeqBitmap } from "./seq-bitmap.js";
import { SpeakerIndex } from "./speaker-index.js";
import { SpeakerSearch, type Wanted } from "./speaker-search.js";
import { NOBODY } from "./speakers.js";
import { LETTER, type NewEntry, sortable, type Table } from "./table.js";

const METADATA_KEY = "room";
const NO_METADATA = new Uint8Array();

interface Options {
  /** Sees the error of each read that fails, and throws it on. */
  readonly failed?: (error: unknown) => never;
  /** The room whose marker this is, and whose keys it takes over. */
  readonly destroyed?: StoredRoom | undefined;
  readonly cursorCache?: CursorCache;
}

/**
 * A room in the embedded store: a table, and over it the commits since the last checkpoint. A
 * commit costs one sequential write, and the scattered writes to the table are shared by many.
 */
export class StoredRoom implements RoomView {
  readonly name: string;
  readonly cursors: RoomCursors;
  readonly #rows: RowLog;
  readonly #keys: KeyIndex;
  readonly #deleted: SeqBitmap;
  /** Made on first use, as few rooms have any. */
  #erased: SeqBitmap | undefined;
  readonly #table: Table;
  readonly #speakers: SpeakerIndex;
  /** Like the next three, it is made on first use. */
  #badges: Badges | undefined;
  #links: RoomLinks | undefined;
  /** By original. */
  #editLists: JsonMap<EditList> | undefined;
  /** In base64, under one key. */
  #metadata: JsonMap<string> | undefined;
  readonly #tombstones: JsonMap<Tombstone>;
  readonly #failed: ((error: unknown) => never) | undefined;
  #state: RoomState;

  constructor(
    name: string,
    table: Table,
    { state, greatestKey }: RoomBase,
    { failed, destroyed, cursorCache }: Options = {},
  ) {
    this.#failed = failed;
    this.name = name;
    this.#table = table;
    this.#rows = new RowLog(name, table);
    this.#keys = destroyed ? destroyed.#keys : new KeyIndex(name, table, greatestKey);
    this.cursors = new RoomCursors(name, table, cursorCache);
    this.#deleted = new SeqBitmap(name, table, LETTER.deleted);
    this.#tombstones = new JsonMap(name, table, LETTER.tombstones);
    this.#state = state;
    this.#rows.add([], state.headSeq);
    this.#speakers = new SpeakerIndex(this, table);
  }

  get state(): RoomState {
    return this.#state;
  }

  async messages(fromSeq: number, toSeq: number, bytesMax: number): Promise<ChatMessage[]> {
    return (await this.#read(fromSeq, toSeq, bytesMax).catch(this.#failed)).map(decodeRow);
  }

  async encodedMessages(fromSeq: number, toSeq: number, bytesMax: number): Promise<Uint8Array[]> {
    const rows = await this.#read(fromSeq, toSeq, bytesMax).catch(this.#failed);
    if (this.#state.deletedCount === 0) return rows.map(encodedMessage);
    const isDeleted = await this.#deleted
      .between(Math.min(fromSeq, toSeq), Math.max(fromSeq, toSeq))
      .catch(this.#failed);
    const step = toSeq < fromSeq ? -1 : 1;
    return rows.map((row, index) =>
      isDeleted(fromSeq + step * index) ? encodedAsDeleted(row) : encodedMessage(row),
    );
  }

  timeline(range: TimelineRange, bytesMax: number): Promise<HistoryPage> {
    return this.#roomLinks().timeline(range, bytesMax).catch(this.#failed);
  }

  links(seqs: readonly number[]): Promise<Links[]> {
    return this.#roomLinks().links(seqs).catch(this.#failed);
  }

  async reactions(seq: number, viewer: string): Promise<ReactionCount[]> {
    return this.#roomLinks().index()?.reactions(seq, viewer).catch(this.#failed) ?? [];
  }

  async reactionSeqs(fromSeq: number, toSeq: number, afterSeq: number, limit: number): Promise<number[]> {
    return this.#roomLinks().index()?.reactionSeqs(fromSeq, toSeq, afterSeq, limit).catch(this.#failed) ?? [];
  }

  async mentions(member: string, afterSeq: number, limit: number): Promise<Mention[]> {
    if (this.#state.lastMentionSeq <= afterSeq) return [];
    return this.#roomLinks().index()?.mentions(member, afterSeq, limit).catch(this.#failed) ?? [];
  }

  mayHoldKey(key: string): boolean {
    return hasStandIns(this.#state) || this.#keys.mayHold(key);
  }

  async seqOfKey(key: string): Promise<number | undefined> {
    for (const form of formsOfKey(key, this.name, this.#state)) {
      const seq = await this.#keys.seqOf(form).catch(this.#failed);
      if (seq !== undefined) return seq;
    }
    return undefined;
  }

  async *trimmedKeys(): AsyncGenerator<TrimmedKey[], void> {
    const state = this.#state;
    if (state.firstSeq === 1) return;
    for await (const page of this.#keys.pages()) {
      const trimmed = page.filter(([, seq]) => seq < state.firstSeq);
      yield trimmed.map(([key, seq]) => [isStandIn(key) ? key : standInFor(key, state), seq]);
    }
  }

  cursor(member: string): Eventual<Cursor | undefined> {
    return orElse(this.cursors.get(member, this.#state.cursorCount), this.#failed);
  }

  cursorsAfter(member: string, limit: number): Promise<Cursor[]> {
    return this.cursors.after(member, limit).catch(this.#failed);
  }

  tombstones(from: TombstonePlace | number, limit: number): Promise<Tombstone[]> {
    const after = typeof from === "number" ? sortable(from) : tombstoneKey(from);
    return this.#tombstones.after(after, limit).catch(this.#failed);
  }

  async isDeleted(seq: number): Promise<boolean> {
    return (await this.#deleted.between(seq, seq).catch(this.#failed))(seq);
  }

  async isErased(seq: number): Promise<boolean> {
    if (this.#state.erasedCount === 0) return false;
    return (await this.#erasedSet().between(seq, seq).catch(this.#failed))(seq);
  }

  /** A test for the seqs from `firstSeq` to `lastSeq`. */
  async erasedBetween(firstSeq: number, lastSeq: number): Promise<(seq: number) => boolean> {
    if (this.#state.erasedCount === 0) return () => false;
    return this.#erasedSet().between(firstSeq, lastSeq).catch(this.#failed);
  }

  /** The table has been changed by something other than a checkpoint. */
  tableEdited(greatestKey: string): void {
    this.#keys.tableEdited(greatestKey);
  }

  countDeletedAfter(seq: number): Promise<number> {
    return this.#deleted.countAfter(seq, this.#state.headSeq).catch(this.#failed);
  }

  undeletedSeqs(fromSeq: number, toSeq: number, limit: number): Promise<number[]> {
    return SeqBitmap.outside([this.#deleted], fromSeq, toSeq, limit).catch(this.#failed);
  }

  async editLists(firstSeq: number, lastSeq: number): Promise<EditList[]> {
    if (this.#state.silentCount === 0) return [];
    return this.#editListMap()
      .between(sortable(firstSeq - 1), sortable(lastSeq), lastSeq - firstSeq + 1)
      .catch(this.#failed);
  }

  async metadata(): Promise<Uint8Array> {
    if (this.#state.metadataBytes === 0) return NO_METADATA;
    return Buffer.from((await orElse(this.#metadataMap().get(METADATA_KEY), this.#failed)) ?? "", "base64");
  }

  badge(member: string, afterSeq: number, countMax: number): Eventual<number> {
    const near = this.#state.deletedCount === 0 ? this.#speakers.countInTail(member, afterSeq) : undefined;
    if (near !== undefined) return Math.min(near, countMax);
    this.#badges ??= new Badges((wanted) => this.#search(wanted));
    return this.#badges.count(this.#state, member, afterSeq, countMax);
  }

  async lastMessageSeq(): Promise<number> {
    const { headSeq, firstSeq, silentCount, deletedCount } = this.#state;
    if (silentCount + deletedCount === 0) return headSeq < firstSeq ? 0 : headSeq;
    return (await this.#search({ afterSeq: 0, except: NOBODY, countMax: 1 })).seq;
  }

  /** See `Indexed`. */
  async speakersOf(firstSeq: number, lastSeq: number): Promise<number[]> {
    const keptSeq = Math.min(Math.max(firstSeq, this.#state.firstSeq), lastSeq + 1);
    const kept = await this.#rows.speakers(keptSeq, lastSeq);
    const speakers = keptSeq > firstSeq ? new Array(keptSeq - firstSeq).fill(NOBODY).concat(kept) : kept;
    if (this.#state.erasedCount === 0) return speakers;
    const isErased = await this.erasedBetween(firstSeq, lastSeq);
    return speakers.map((speaker, index) => (isErased(firstSeq + index) ? NOBODY : speaker));
  }

  /** A destroy is applied to a new room on an empty table, and not to the room that it destroys. */
  apply(commit: Commit): void {
    const { state, rows, keys, cursors, tombstones, details } = commit;
    this.#state = state;
    this.#rows.add(rows, state.headSeq);
    this.#keys.add(keys, state.headSeq);
    if (rows.length > 0) this.#speakers.add(state.headSeq - rows.length + 1, state.headSeq);
    for (const cursor of cursors) this.cursors.set(cursor);
    for (const tombstone of tombstones) {
      this.#tombstones.set(tombstoneKey(tombstone), tombstone);
      this.#deleted.add(tombstone.seq);
    }
    if (mayHaveLinks(state) || state.lastMentionSeq > 0) this.#roomLinks().add(commit);
    if (!details) return;
    for (const [standIn, seq] of details.trimmedKeys ?? []) this.#keys.add([standIn], seq);
    if (details.metadata !== undefined) this.#metadataMap().set(METADATA_KEY, details.metadata);
    for (const list of details.editLists ?? []) this.#editListMap().set(sortable(list.seq), list);
    // An import adds rows that are erased already, and those were never in the index.
    if (details.erasedSeqs && rows.length === 0) this.#speakers.erase(details.erasedSeqs);
    for (const seq of details.erasedSeqs ?? []) this.#erasedSet().add(seq);
    for (const member of details.removedMembers ?? []) this.cursors.delete(member);
  }

  /** Covers the commits applied before this call. A room has one checkpoint under way at a time. */
  async checkpoint(): Promise<Checkpoint> {
    const state = this.#state;
    const cursors = this.cursors.unsaved();
    const entries: NewEntry[] = [];
    const steps = [
      this.#rows.checkpoint(entries),
      this.cursors.checkpoint(entries),
      this.#editLists?.checkpoint(entries),
      this.#tombstones.checkpoint(entries),
      this.#metadata?.checkpoint(entries),
    ];
    const [speakers, keys, deleted, erased, links] = await Promise.all([
      this.#speakers.checkpoint(entries),
      this.#keys.checkpoint(entries),
      this.#deleted.checkpoint(entries),
      this.#erased?.checkpoint(entries),
      this.#links?.checkpoint(entries),
    ]);
    const settle = (): void => {
      for (const step of [...steps, links, speakers, keys.settle, deleted.settle, erased?.settle]) step?.();
    };
    const damage = deleted.damage ?? erased?.damage;
    return { state, greatestKey: keys.greatestKey, entries, cursors, damage, settle };
  }

  /** The rows as readers may have them, whether or not the stored bytes have been scrubbed yet. */
  async #read(fromSeq: number, toSeq: number, bytesMax: number): Promise<Row[]> {
    const [low, high, step] = toSeq < fromSeq ? [toSeq, fromSeq, -1] : [fromSeq, toSeq, 1];
    if (low < this.#state.firstSeq) throw new OutdatedView(this.name, "trimmed");
    const erasedMentions = this.#state.lastMentionSeq > 0 ? this.#roomLinks().erasedMentions() : undefined;
    const unmention = erasedMentions && (await erasedMentions.between(low, high));
    const rows = await this.#rows.read(fromSeq, toSeq, bytesMax);
    if (this.#state.erasedCount === 0 && !unmention) return rows;
    const isErased = await this.#erasedSet().between(low, high);
    return rows.map((row, index) => {
      const seq = fromSeq + step * index;
      return isErased(seq) ? erasedRow(row, this.#state) : (unmention?.(row, seq) ?? row);
    });
  }

  #roomLinks(): RoomLinks {
    this.#links ??= new RoomLinks({
      room: this,
      table: this.#table,
      rows: this.#rows,
      deleted: this.#deleted,
      erased: this.#erasedSet(),
    });
    return this.#links;
  }

  #metadataMap(): JsonMap<string> {
    this.#metadata ??= new JsonMap(this.name, this.#table, LETTER.metadata);
    return this.#metadata;
  }

  #search(wanted: Wanted): Promise<SpeakerSearch> {
    const erased = this.#state.erasedCount > 0 ? this.#erasedSet() : undefined;
    const parts = { room: this, index: this.#speakers, deleted: this.#deleted, erased };
    const search = new SpeakerSearch(parts, wanted);
    return this.#speakers.inTurn(search.span, () => search.run()).catch(this.#failed);
  }

  #editListMap(): JsonMap<EditList> {
    this.#editLists ??= new JsonMap(this.name, this.#table, LETTER.editLists);
    return this.#editLists;
  }

  #erasedSet(): SeqBitmap {
    this.#erased ??= new SeqBitmap(this.name, this.#table, LETTER.erased);
    return this.#erased;
  }
}

function tombstoneKey({ headSeq, index }: TombstonePlace): string {
  return sortable(headSeq) + sortable(index);
}
