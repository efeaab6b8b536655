import { intactMessages } from "../../read/intact-messages.js";
import type { RoomState } from "../../rules/room-state.js";
import type { Job } from "../compactor.js";
import { unlessDamaged } from "../damage.js";
import { rereading } from "../outdated-view.js";
import { type Database, rangeOf } from "./database.js";
import type { OpenRooms } from "./open-rooms.js";
import type { Tables } from "./tables.js";
import {
  ANYONE,
  decodeTrace,
  encodeTrace,
  placeOfKey,
  seqsOfSpan,
  TRACE_SPACE,
  type TraceEntry,
  type TracePlace,
  traceKey,
  UNCHECKED,
} from "./trace-entry.js";
import type { TraceIndex } from "./trace-index.js";
import { TraceSet } from "./trace-set.js";

/** A checkpoint may be waiting for a step, which therefore ends at either. */
const STEP_ENTRIES = 512;
const STEP_MESSAGES = 16_384;
const READ_BYTES = 1024 * 1024;

interface Parts {
  readonly database: Database;
  readonly tables: Tables;
  readonly rooms: OpenRooms;
  readonly traces: TraceIndex;
  isBeingImported(room: string): boolean;
}

interface Step {
  readonly job: Job;
  /** What the entries that go may have led to. */
  readonly damage: TraceSet;
  messagesRead: number;
}

/**
 * Takes out of the `TraceIndex` what leads to nothing any more. It checks an entry against its room once for each
 * count of erasures, and reads no further than the member's first message.
 */
export class TracePruner {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async run(job: Job): Promise<void> {
    const { traces } = this.#parts;
    await traces.save();
    for (let start: Buffer | undefined = rangeOf(TRACE_SPACE).start; start; ) {
      const from: Buffer = start;
      await job.turn();
      start = await traces.changingEntries(() => this.#step(from, job));
    }
  }

  /** Gives where the next step starts. */
  async #step(start: Buffer, job: Job): Promise<Buffer | undefined> {
    const { database, traces } = this.#parts;
    const stored = [...database.reads.getRange({ ...rangeOf(TRACE_SPACE), start, limit: STEP_ENTRIES })];
    const step: Step = { job, damage: new TraceSet(), messagesRead: 0 };
    const changes: Array<[key: Buffer, value: Buffer | undefined]> = [];
    let next: Buffer | undefined;
    for (const { key, value } of stored) {
      if (step.messagesRead >= STEP_MESSAGES) break;
      const place = placeOfKey(key);
      const entry = decodeTrace(place, value);
      const kept = await rereading(() => this.#kept(place, entry, step)).catch(
        (error: unknown) => unlessDamaged(error) ?? entry,
      );
      if (kept !== entry) changes.push([key, kept && encodeTrace(traceKey(place), kept)]);
      next = Buffer.concat([key, Buffer.of(0)]);
    }
    // ANYONE sorts before every member, but its entries may be in this same step.
    const damaged = new Set(step.damage.rooms(ANYONE));
    const isRewritten = ({ member, room }: TracePlace): boolean => member === ANYONE && damaged.has(room);
    await traces.write(step.damage, false);
    if (changes.length === 0) return next;
    await database.write((batch) => {
      for (const [key, value] of changes) {
        if (isRewritten(placeOfKey(key))) continue;
        if (value) batch.put(key, value);
        else batch.remove(key);
      }
    });
    return next;
  }

  /** What is to stay of an entry. */
  async #kept(place: TracePlace, entry: TraceEntry, step: Step): Promise<TraceEntry | undefined> {
    const { rooms, tables, isBeingImported } = this.#parts;
    const { member, room, region } = place;
    if (entry.checkedAt === UNCHECKED && isBeingImported(room)) return entry;
    const state = rooms.stateOf(room);
    // A room whose counters are damaged has no state.
    if (!state) return tables.rooms.isLive(room) ? entry : undefined;
    if (state.destroyed) return undefined;
    if (state.erasures === entry.checkedAt) return entry;
    const spans = entry.spans.filter((span) => isWithin(span, state));
    const checkedAt = state.erasures;
    if (member === ANYONE) return spans.length > 0 || region === 0 ? { checkedAt, spans } : undefined;
    for (const [at, span] of spans.entries())
      if (await this.#holds(place, span, step)) return { checkedAt, spans: spans.slice(at) };
    return region === 0 && (await rooms.peek(room)?.cursor(member)) ? { checkedAt, spans: [] } : undefined;
  }

  async #holds({ member, room: name }: TracePlace, span: number, step: Step): Promise<boolean> {
    const { fromSeq, toSeq } = seqsOfSpan(span);
    for (let seq = fromSeq; seq <= toSeq; ) {
      await step.job.turn();
      const room = this.#parts.rooms.peek(name);
      if (!room) return false;
      const [first, last] = [Math.max(seq, room.state.firstSeq), Math.min(toSeq, room.state.headSeq)];
      if (first > last) return false;
      const { messages, damage } = await intactMessages(
        (to) => room.messages(first, to, READ_BYTES),
        first,
        last,
      );
      step.messagesRead += messages.length;
      if (messages.some(({ sender, mentions }) => sender === member || mentions.includes(member)))
        return true;
      seq = first + messages.length;
      if (damage) step.damage.addDamage(name, seq++);
    }
    return false;
  }
}

function isWithin(span: number, { firstSeq, headSeq }: RoomState): boolean {
  const { fromSeq, toSeq } = seqsOfSpan(span);
  return Math.max(fromSeq, firstSeq) <= Math.min(toSeq, headSeq);
}
