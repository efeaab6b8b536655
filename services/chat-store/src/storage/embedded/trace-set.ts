import type { RoomChange } from "../../rules/room.js";
import { ANYONE, regionOf, spanOfSeq, type TracePlace } from "./trace-entry.js";

/** About what each takes in memory. */
const BYTES = { member: 256, room: 96, span: 8 };
/** In place of a span. It falls in region 0. */
const CURSOR = -1;
/** Too few to be worth sorting. */
const FEW_ROOMS = 64;

/** Traces in memory, on their way to LMDB. */
export class TraceSet {
  bytes = 0;
  /** By member and then by room: the numbers of spans. */
  readonly #members = new Map<string, Map<string, number[]>>();

  /** It passes over the traces for which `isNew` gives false. */
  addChange(
    { room, messages, cursors }: Pick<RoomChange, "room" | "messages" | "cursors">,
    isNew: (member: string, span: number) => boolean = () => true,
  ): void {
    for (const { seq, sender, mentions } of messages) {
      const span = spanOfSeq(seq);
      if (sender !== "" && isNew(sender, span)) this.#add(sender, room, span);
      for (const member of mentions) if (isNew(member, span)) this.#add(member, room, span);
    }
    for (const { member } of cursors) if (isNew(member, CURSOR)) this.#add(member, room, CURSOR);
  }

  /** Makes every member's search meet a damaged message or, with no seq, look at the room. */
  addDamage(room: string, seq?: number): void {
    this.#add(ANYONE, room, seq === undefined ? CURSOR : spanOfSeq(seq));
  }

  rooms(member: string): Iterable<string> {
    return this.#members.get(member)?.keys() ?? [];
  }

  spans(member: string, room: string): number[] {
    return (this.#members.get(member)?.get(room) ?? []).filter((span) => span !== CURSOR);
  }

  /** Each place once, and in about the order of their keys, so that neighbours share the pages that LMDB rewrites. */
  *entries(): Generator<[TracePlace, spans: number[]], void> {
    for (const member of [...this.#members.keys()].sort()) {
      const rooms = this.#members.get(member) ?? new Map<string, number[]>();
      for (const room of rooms.size > FEW_ROOMS ? [...rooms.keys()].sort() : rooms.keys()) {
        const all = rooms.get(room) ?? [];
        if (all.length > 1) all.sort((a, b) => a - b);
        for (let at = 0; at < all.length; ) {
          const region = regionOf(Math.max(all[at] ?? 0, 0));
          const spans: number[] = [];
          for (let span = all[at]; span !== undefined && regionOf(span) <= region; span = all[++at])
            if (span !== CURSOR) spans.push(span);
          yield [{ member, room, region }, spans];
        }
      }
    }
  }

  #add(member: string, room: string, span: number): void {
    let rooms = this.#members.get(member);
    if (!rooms) {
      rooms = new Map();
      this.#members.set(member, rooms);
      this.bytes += BYTES.member;
    }
    const spans = rooms.get(room);
    if (!spans) {
      rooms.set(room, [span]);
      this.bytes += BYTES.room;
    } else if (spans[spans.length - 1] !== span && spans[0] !== span) {
      if (span === CURSOR) spans.unshift(span);
      else spans.push(span);
      this.bytes += BYTES.span;
    }
  }
}
