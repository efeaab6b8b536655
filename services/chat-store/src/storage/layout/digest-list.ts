import { hash } from "node:crypto";

/**
 * A digest list is a buffer of records: 128 bits of a key's hash, then its seq. They are in the order of their
 * leads, which are their first 48 bits.
 */
const DIGEST_BYTES = 16;
const LEAD_BYTES = 6;
const SEQ_BYTES = 6;
export const RECORD_BYTES = DIGEST_BYTES + SEQ_BYTES;
/** In hex. */
export const LEAD_DIGITS = 2 * LEAD_BYTES;

/** In hex. The room's name salts it, so that one key looks different in each room. */
export function digestOf(room: string, key: string): string {
  return hash("sha256", `${room}\0${key}`).slice(0, 2 * DIGEST_BYTES);
}

export function listOf(pairs: ReadonlyArray<readonly [digest: string, seq: number]>): Buffer {
  const records = pairs.map(([digest, seq]) => digest + seq.toString(16).padStart(2 * SEQ_BYTES, "0"));
  return Buffer.from(records.sort().join(""), "hex");
}

export function seqIn(list: Buffer, digest: string): number | undefined {
  const lead = leadOf(digest);
  for (let at = placeOf(list, lead); at < list.length && leadAt(list, at) === lead; at += RECORD_BYTES)
    if (list.toString("hex", at, at + DIGEST_BYTES) === digest) return seqAt(list, at);
  return undefined;
}

/** The records whose digests start with `prefix`, as offsets. */
export function spanOf(list: Buffer, prefix: string): { start: number; end: number } {
  const [least, greatest] = [prefix.padEnd(LEAD_DIGITS, "0"), prefix.padEnd(LEAD_DIGITS, "f")];
  return { start: placeOf(list, leadOf(least)), end: placeOf(list, leadOf(greatest) + 1) };
}

export function merged(list: Buffer, added: Buffer): Buffer {
  const result = Buffer.allocUnsafe(list.length + added.length);
  let copied = 0;
  for (let at = 0; at < added.length; at += RECORD_BYTES) {
    const place = placeOf(list, leadAt(added, at));
    if (place > copied) list.copy(result, copied + at, copied, place);
    added.copy(result, place + at, at, at + RECORD_BYTES);
    copied = place;
  }
  list.copy(result, copied + added.length, copied);
  return result;
}

export function withSeqsAfter(list: Buffer, seq: number): Buffer {
  const kept: Buffer[] = [];
  for (let at = 0; at < list.length; at += RECORD_BYTES)
    if (seqAt(list, at) > seq) kept.push(list.subarray(at, at + RECORD_BYTES));
  return Buffer.concat(kept);
}

/** The offset of the first record whose lead is not less than `lead`. */
function placeOf(list: Buffer, lead: number): number {
  let low = 0;
  for (let high = list.length / RECORD_BYTES; low < high; ) {
    const middle = (low + high) >>> 1;
    if (leadAt(list, middle * RECORD_BYTES) < lead) low = middle + 1;
    else high = middle;
  }
  return low * RECORD_BYTES;
}

const leadOf = (digest: string): number => Number.parseInt(digest.slice(0, LEAD_DIGITS), 16);
const leadAt = (list: Buffer, at: number): number => list.readUIntBE(at, LEAD_BYTES);
const seqAt = (list: Buffer, at: number): number => list.readUIntBE(at + DIGEST_BYTES, SEQ_BYTES);
