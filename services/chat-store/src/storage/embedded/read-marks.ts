/** About what each takes in memory. */
const BYTES = { mark: 96, head: 160, member: 320 };

/** Shared by the marks in one room. */
interface Head {
  readonly room: string;
  /** Infinity until it is known. */
  seq: number;
  moves: number;
  markCount: number;
}

export interface ReadMark {
  readonly head: Head;
  /** The member has read at least this far. */
  seq: number;
}

/** By room. */
export interface MemberMarks {
  readonly marks: Map<string, ReadMark>;
  /** Every room of the member's inbox has a mark. */
  whole: boolean;
}

/**
 * For the members who were lately asked about: how far each has read in each of its rooms, beside that room's head.
 * A commit moves one head, however many members share it.
 */
export class ReadMarks {
  readonly #bytesMax: number;
  readonly #heads = new Map<string, Head>();
  /** The one that was used longest ago comes first. */
  readonly #members = new Map<string, MemberMarks>();
  #markCount = 0;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  /** From now on the result follows the member's joins and leaves, until it is forgotten. */
  of(member: string): MemberMarks {
    const known = this.#members.get(member) ?? { marks: new Map(), whole: false };
    this.#members.delete(member);
    this.#members.set(member, known);
    this.#shrink(member);
    return known;
  }

  /** Gives the member a mark in each room, unless `known` has been forgotten. Returns whether it has not. */
  fill(member: string, known: MemberMarks, rooms: readonly string[]): boolean {
    if (this.#members.get(member) !== known) return false;
    for (const room of rooms) if (!known.marks.has(room)) this.#add(known, room);
    known.whole = true;
    this.#shrink(member);
    return true;
  }

  headMoved(room: string, seq: number): void {
    const head = this.#heads.size > 0 ? this.#heads.get(room) : undefined;
    if (!head) return;
    head.seq = seq;
    head.moves++;
  }

  joinedOrLeft(member: string, room: string, joined: boolean): void {
    const known = this.#members.get(member);
    if (!known) return;
    const mark = known.marks.get(room);
    if (mark) this.#release(mark);
    known.marks.delete(room);
    if (joined) this.#add(known, room);
    this.#shrink(member);
  }

  forget(member: string): void {
    const known = this.#members.get(member);
    if (!known) return;
    for (const mark of known.marks.values()) this.#release(mark);
    this.#members.delete(member);
  }

  #add({ marks }: MemberMarks, room: string): void {
    const head = this.#heads.get(room) ?? { room, seq: Infinity, moves: 0, markCount: 0 };
    if (head.markCount++ === 0) this.#heads.set(room, head);
    marks.set(room, { head, seq: 0 });
    this.#markCount++;
  }

  #release({ head }: ReadMark): void {
    if (--head.markCount === 0) this.#heads.delete(head.room);
    this.#markCount--;
  }

  #shrink(spared: string): void {
    for (const member of this.#members.keys()) {
      const bytes =
        this.#markCount * BYTES.mark + this.#heads.size * BYTES.head + this.#members.size * BYTES.member;
      if (bytes <= this.#bytesMax) return;
      if (member !== spared) this.forget(member);
    }
  }
}
