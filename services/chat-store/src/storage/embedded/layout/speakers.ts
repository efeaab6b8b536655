// What the SpeakerIndex stores. A speaker is a 48-bit hash of the sender of a message that is not silent.

/** In place of a speaker: the message is silent, erased or trimmed. */
export const NOBODY = 0;
/** In place of a speaker: the row is damaged. It counts as someone else's to every member. */
export const UNKNOWN = 1;

const SPEAKER_BYTES = 6;
const TALLY_SPEAKERS_MAX = 32;

/** How many messages each speaker has in a span of seqs, or "crowded" if there are too many speakers. */
export type Tally = ReadonlyArray<readonly [speaker: number, count: number]> | "crowded";

/** Two lanes of multiply and shift. It runs for every message, which is too often for a native call. */
export function speakerOf(sender: Uint8Array, start = 0, end = sender.length): number {
  let high = 0x811c9dc5;
  let low = 0x9e3779b9;
  for (let at = start; at < end; at++) {
    const byte = sender[at] ?? 0;
    high = Math.imul(high ^ byte, 0x85ebca6b);
    high ^= high >>> 15;
    low = Math.imul(low ^ byte, 0xc2b2ae35);
    low ^= low >>> 13;
  }
  return Math.max((high >>> 16) * 2 ** 32 + (low >>> 0), UNKNOWN + 1);
}

/** first seq (6) | count of speakers (1) | each speaker (6) | for each seq, its speaker's place (1) */
export function encodeLeaf(firstSeq: number, speakers: readonly number[]): Buffer {
  const distinct: number[] = [];
  const places = speakers.map((speaker) => {
    const place = distinct.indexOf(speaker);
    return place < 0 ? distinct.push(speaker) - 1 : place;
  });
  const leaf = Buffer.allocUnsafe(SPEAKER_BYTES * (1 + distinct.length) + 1 + places.length);
  let at = leaf.writeUInt8(distinct.length, leaf.writeUIntLE(firstSeq, 0, SPEAKER_BYTES));
  for (const speaker of distinct) at = leaf.writeUIntLE(speaker, at, SPEAKER_BYTES);
  leaf.set(places, at);
  return leaf;
}

/** Empty unless the leaf starts at `firstSeq`. */
export function decodeLeaf(firstSeq: number, leaf: Buffer | undefined): number[] {
  if (leaf?.readUIntLE(0, SPEAKER_BYTES) !== firstSeq) return [];
  const distinct: number[] = [];
  let at = SPEAKER_BYTES + 1;
  for (; distinct.length < leaf.readUInt8(SPEAKER_BYTES); at += SPEAKER_BYTES)
    distinct.push(leaf.readUIntLE(at, SPEAKER_BYTES));
  const speakers: number[] = [];
  for (; at < leaf.length; at++) speakers.push(distinct[leaf[at] ?? 0] ?? UNKNOWN);
  return speakers;
}

export function tallyOf(speakers: readonly number[]): Tally {
  return merged([speakers.map((speaker) => [speaker, 1])]);
}

export function merged(tallies: readonly Tally[]): Tally {
  const counts = new Map<number, number>();
  for (const tally of tallies) {
    if (tally === "crowded") return tally;
    for (const [speaker, count] of tally) counts.set(speaker, (counts.get(speaker) ?? 0) + count);
  }
  counts.delete(NOBODY);
  return counts.size > TALLY_SPEAKERS_MAX ? "crowded" : [...counts];
}
