import type { ChatMessage, RoomChange } from "../../rules/room.js";
import { ANYONE, regionOf, spanOfSeq, type TracePlace } from "./trace-entry.js";

/** About what each takes in memory. */
const BYTES = { member: 256, room: 96, span: 8 };
/** In place of a span. It falls in region 0. */
const CURSOR = -1;

/** Traces in memory, on their way to LMDB. */
export class TraceSet {
  bytes = 0;
  /** By member and then by room: the numbers of spans. */
  readonly #members = new Map<string, Map<string, number[]>>();

  addChange({ room, messages, cursors }: Pick<RoomChange, "room" | "messages" | "cursors">): void {
    for (const message of messages) this.addMessage(room, message);
    for (const { member } of cursors) this.#add(member, room, CURSOR);
  }

  addMessage(room: string, { seq, sender, mentions }: ChatMessage): void {
    const span = spanOfSeq(seq);
    if (sender !== "") this.#add(sender, room, span);
    for (const member of mentions) this.#add(member, room, span);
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

  /** Each place once, and a member's places together. */
  *entries(): Generator<[TracePlace, spans: number[]], void> {
    for (const [member, rooms] of this.#members) {
      for (const [room, all] of rooms) {
        const regions = new Map<number, number[]>();
        for (const span of all) {
          const region = regionOf(Math.max(span, 0));
          const spans = regions.get(region) ?? [];
          if (span !== CURSOR) spans.push(span);
          regions.set(region, spans);
        }
        for (const [region, spans] of regions) yield [{ member, room, region }, spans];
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
