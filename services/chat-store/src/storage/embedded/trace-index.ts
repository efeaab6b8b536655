import { setImmediate as nextTurn } from "node:timers/promises";
import { compareText } from "@postroom/shared/text";
import pLimit from "p-limit";
import type { RoomChange } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import type { RoomView } from "../room-view.js";
import type { Span, Traces } from "../traces.js";
import { type Batch, type Database, rangeOf } from "./database.js";
import { NotedTraces } from "./noted-traces.js";
import {
  ANYONE,
  decodeTrace,
  encodeTrace,
  placeOfKey,
  regionOf,
  seqsOfSpan,
  spanOfSeq,
  TRACE_SPACE,
  type TracePlace,
  traceKey,
  UNCHECKED,
} from "./trace-entry.js";
import { TraceSet } from "./trace-set.js";

const ENTRIES_PER_TURN = 256;
/** LMDB joins the transactions that wait, so these share their flushes and the pages that they rewrite. */
const TURNS_PER_WAIT = 64;

/**
 * Leads from a member to rooms and spans. A commit notes its traces in memory, a checkpoint adds them to LMDB before
 * the journal goes, and a replay notes them again. Only a compaction takes any out.
 */
export class TraceIndex implements Traces {
  /** Whatever writes entries takes turns here, since each reads those that it replaces. */
  readonly changingEntries = pLimit(1);
  readonly #database: Database;
  readonly #unsavedBytesMax: number;
  readonly #noted: NotedTraces;
  #recent = new TraceSet();
  /** Those that are being saved, or whose save failed. */
  #retired: TraceSet[] = [];

  constructor(database: Database, unsavedBytesMax: number) {
    this.#database = database;
    this.#unsavedBytesMax = unsavedBytesMax;
    this.#noted = new NotedTraces(unsavedBytesMax);
  }

  /** Call it in the turn of the event loop that applies the commit. */
  noteCommit({ room, state, messages, cursors, details }: RoomChange, before: RoomState | undefined): void {
    // A cursor that was there before has its trace.
    const hasNewCursor = details !== undefined || state.cursorCount !== before?.cursorCount;
    this.#recent.addChange(
      { room, messages, cursors: hasNewCursor ? cursors : [] },
      (member, span) => span < 0 || this.#noted.note(member, room, span, state.erasures),
    );
  }

  /** Where a replay and an upgrade add their traces. */
  get recent(): TraceSet {
    return this.#recent;
  }

  /** The recent traces take so much memory that a checkpoint is due. */
  get isCrowded(): boolean {
    return this.#recent.bytes >= this.#unsavedBytesMax;
  }

  async rooms(member: string, prefix: string, after: string, limit: number): Promise<string[]> {
    const names = new Set<string>();
    for (const one of [member, ANYONE]) {
      const saved = this.#savedRooms(one, prefix, after, limit);
      for (const room of saved) names.add(room);
      const last = saved[limit - 1];
      for (const set of this.#unsaved()) {
        for (const room of set.rooms(one)) {
          if (!room.startsWith(prefix) || compareText(room, after) <= 0) continue;
          if (last === undefined || compareText(room, last) < 0) names.add(room);
        }
      }
    }
    return [...names].sort(compareText).slice(0, limit);
  }

  async spans(member: string, { name, state }: RoomView, afterSeq: number, limit: number): Promise<Span[]> {
    const firstSeq = Math.max(afterSeq + 1, state.firstSeq);
    if (firstSeq > state.headSeq) return [];
    const [first, last] = [spanOfSeq(firstSeq), spanOfSeq(state.headSeq)];
    const found = [member, ANYONE].flatMap((one) => [
      ...this.#savedSpans(one, name, first, limit),
      ...this.#unsaved().flatMap((set) => set.spans(one, name)),
    ]);
    return [...new Set(found)]
      .filter((span) => span >= first && span <= last)
      .sort((a, b) => a - b)
      .slice(0, limit)
      .map(seqsOfSpan)
      .map(({ fromSeq, toSeq }) => ({
        fromSeq: Math.max(fromSeq, firstSeq),
        toSeq: Math.min(toSeq, state.headSeq),
      }));
  }

  /** Stores the traces of the commits so far. The journal that holds those commits may then go. */
  save(): Promise<void> {
    if (this.#recent.bytes > 0) this.#retired.push(this.#recent);
    this.#recent = new TraceSet();
    return this.changingEntries(async () => {
      for (let set = this.#retired[0]; set; set = this.#retired[0]) {
        await this.write(set, false);
        this.#retired.shift();
      }
    });
  }

  /** Adds traces to LMDB. Call it only from work that was given to `changingEntries`. */
  async write(set: TraceSet, staged: boolean): Promise<void> {
    const entries = set.entries();
    for (let more = set.bytes > 0; more; ) {
      const writes: Array<Promise<void>> = [];
      while (more && writes.length < TURNS_PER_WAIT) {
        const some: Array<[TracePlace, number[]]> = [];
        while (more && some.length < ENTRIES_PER_TURN) {
          const next = entries.next();
          if (next.done) more = false;
          else some.push(next.value);
        }
        const writing = this.#database.write((batch) => {
          for (const [place, spans] of some) this.#add(batch, place, spans, staged);
        });
        // It is awaited below, and may have failed by then.
        writing.catch(() => {});
        writes.push(writing);
        if (more) await nextTurn();
      }
      await Promise.allSettled(writes);
      await Promise.all(writes);
    }
  }

  #add(batch: Batch, place: TracePlace, spans: readonly number[], staged: boolean): void {
    const key = traceKey(place);
    const bytes = Buffer.from(key);
    const stored = this.#database.reads.get(bytes);
    const former = stored && decodeTrace(place, stored);
    const checkedAt = staged ? UNCHECKED : (former?.checkedAt ?? 0);
    if (former?.checkedAt === checkedAt && spans.every((span) => former.spans.includes(span))) return;
    batch.put(bytes, encodeTrace(key, { checkedAt, spans: former ? [...former.spans, ...spans] : spans }));
  }

  #unsaved(): TraceSet[] {
    return [...this.#retired, this.#recent];
  }

  #savedRooms(member: string, prefix: string, after: string, limit: number): string[] {
    const rooms: string[] = [];
    // The keys of the room `after` go on with a 0, which sorts before this 1.
    const range = rangeOf(`${TRACE_SPACE}${member}\0`, prefix, `${after}\u0001`);
    for (const key of this.#database.reads.getKeys(range)) {
      const { room } = placeOfKey(key);
      if (room !== rooms.at(-1) && rooms.push(room) >= limit) break;
    }
    return rooms;
  }

  /** At least `limit` from the span `first` on, if there are so many. */
  #savedSpans(member: string, room: string, first: number, limit: number): number[] {
    const spans: number[] = [];
    const start = Buffer.from(traceKey({ member, room, region: regionOf(first) }));
    const { end } = rangeOf(`${TRACE_SPACE}${member}\0${room}\0`);
    for (const { key, value } of this.#database.reads.getRange({ start, end })) {
      spans.push(...decodeTrace(placeOfKey(key), value).spans.filter((span) => span >= first));
      if (spans.length >= limit) break;
    }
    return spans;
  }
}
