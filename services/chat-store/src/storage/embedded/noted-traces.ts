/** About what a slot takes in memory, with the names that it keeps. */
const SLOT_BYTES = 128;
/** All are made at the start. */
const SLOTS_MAX = 2 ** 17;

/**
 * The span that was last noted for some pairs of a member and a room. Most appends repeat one, and then need no entry
 * of the `TraceIndex` to be read or written. Each pair has one slot, and takes it from whichever had it before.
 */
export class NotedTraces {
  readonly #members: string[];
  readonly #rooms: string[];
  /** For each slot, its span and then its room's count of erasures. A compaction may remove what is older than that. */
  readonly #numbers: Float64Array;

  constructor(bytesMax: number) {
    const slots = Math.min(SLOTS_MAX, Math.ceil(bytesMax / SLOT_BYTES));
    this.#members = new Array<string>(slots).fill("");
    this.#rooms = new Array<string>(slots).fill("");
    this.#numbers = new Float64Array(2 * slots);
  }

  /** Gives false if exactly this was noted before. */
  note(member: string, room: string, span: number, erasures: number): boolean {
    const slot = (mixed(mixed(1, room), member) >>> 0) % this.#members.length;
    const isSamePair = this.#members[slot] === member && this.#rooms[slot] === room;
    if (isSamePair && this.#numbers[2 * slot] === span && this.#numbers[2 * slot + 1] === erasures)
      return false;
    if (!isSamePair) {
      this.#members[slot] = member;
      this.#rooms[slot] = room;
    }
    this.#numbers[2 * slot] = span;
    this.#numbers[2 * slot + 1] = erasures;
    return true;
  }
}

function mixed(seed: number, text: string): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x85ebca6b);
    hash ^= hash >>> 15;
  }
  return hash;
}
