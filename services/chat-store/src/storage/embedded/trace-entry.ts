import { unlessDamaged } from "../damage.js";
import type { Span } from "../traces.js";
import { seal, sortable, unseal } from "./layout/table.js";

/**
 * An entry of the `TraceIndex` in LMDB has a bit for each span of one region of a room. A cursor needs no bit, only an
 * entry for region 0.
 *
 *     w<member>\0<room>\0<region>    checksum (4) | checkedAt + 1 (6) | the bits
 */
export const TRACE_SPACE = "w";
/** Stands for whoever is named in what was damaged when it was indexed. No member's name has a control character. */
export const ANYONE = "\u0001";
/** In place of `checkedAt`: an import wrote the entry, and may have been discarded. */
export const UNCHECKED = -1;

const SPAN_SEQS = 512;
const REGION_SPANS = 128;
const CHECKED_BYTES = 6;

export interface TracePlace {
  readonly member: string;
  readonly room: string;
  readonly region: number;
}

export interface TraceEntry {
  /** The room's count of erasures at a time when it held something of the member in this region. */
  readonly checkedAt: number;
  /** Their numbers. A decoded entry has them rising. */
  readonly spans: readonly number[];
}

export function spanOfSeq(seq: number): number {
  return Math.floor((seq - 1) / SPAN_SEQS);
}

export function seqsOfSpan(span: number): Span {
  return { fromSeq: span * SPAN_SEQS + 1, toSeq: (span + 1) * SPAN_SEQS };
}

export function regionOf(span: number): number {
  return Math.floor(span / REGION_SPANS);
}

export function traceKey({ member, room, region }: TracePlace): string {
  return `${TRACE_SPACE}${member}\0${room}\0${sortable(region)}`;
}

export function placeOfKey(key: Buffer): TracePlace {
  const [member = "", room = "", region = ""] = key.toString("utf8", TRACE_SPACE.length).split("\0");
  return { member, room, region: Number.parseInt(region.slice(1), 36) || 0 };
}

export function encodeTrace(key: string, { checkedAt, spans }: TraceEntry): Buffer {
  const byteOf = (span: number): number => CHECKED_BYTES + ((span % REGION_SPANS) >> 3);
  const size = spans.reduce((most, span) => Math.max(most, byteOf(span) + 1), CHECKED_BYTES);
  const value = Buffer.allocUnsafe(size).fill(0);
  value.writeUIntLE(checkedAt + 1, 0, CHECKED_BYTES);
  for (const span of spans) value[byteOf(span)] = (value[byteOf(span)] ?? 0) | (1 << (span % 8));
  return seal(key, value);
}

/** A damaged entry stands for its whole region. */
export function decodeTrace(place: TracePlace, stored: Buffer): TraceEntry {
  const first = place.region * REGION_SPANS;
  try {
    const value = unseal(place.room, { key: traceKey(place), value: stored });
    const spans: number[] = [];
    for (let bit = 0; bit < 8 * (value.length - CHECKED_BYTES); bit++)
      if ((value[CHECKED_BYTES + (bit >> 3)] ?? 0) & (1 << (bit % 8))) spans.push(first + bit);
    return { checkedAt: value.readUIntLE(0, CHECKED_BYTES) - 1, spans };
  } catch (error) {
    unlessDamaged(error);
    return { checkedAt: UNCHECKED, spans: Array.from({ length: REGION_SPANS }, (_, bit) => first + bit) };
  }
}
