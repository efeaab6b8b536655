import { compareText } from "@postroom/shared/text";

/** About what a change takes in memory beside its member's name. */
const CHANGE_BYTES = 128;

/** What a log is sorted by. With no member, it sorts after all the changes of its version. */
export interface ChangeKey {
  readonly version: number;
  readonly member?: string;
}

/** A member's cursor changed in a commit up to this version. */
export type CursorChange = Required<ChangeKey>;

/**
 * Whose cursors have changed in one room, in the order of their latest changes. A member stands in it once,
 * so a subscriber that is far behind gets each cursor once.
 */
export class CursorLog {
  /** The log holds every change after this version. */
  readonly fromVersion: number;
  readonly #latest = new Map<string, CursorChange>();
  /** By version and then member. It includes changes that `#latest` has replaced, until they are half of it. */
  #changes: CursorChange[] = [];
  #bytes = CHANGE_BYTES;

  constructor(fromVersion: number) {
    this.fromVersion = fromVersion;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** `version` must be higher than that of every earlier call. */
  add(version: number, members: Iterable<string>): void {
    for (const member of [...members].sort(compareText)) {
      const change = { version, member };
      if (!this.#latest.has(member)) this.#bytes += 2 * (CHANGE_BYTES + member.length);
      this.#latest.set(member, change);
      this.#changes.push(change);
    }
    if (this.#changes.length > 2 * this.#latest.size)
      this.#changes = this.#changes.filter((change) => this.#isLatest(change));
  }

  after(key: ChangeKey, limit: number): CursorChange[] {
    const found: CursorChange[] = [];
    for (let at = this.#firstAfter(key); at < this.#changes.length && found.length < limit; at++) {
      const change = this.#changes[at] as CursorChange;
      if (this.#isLatest(change)) found.push(change);
    }
    return found;
  }

  #isLatest(change: CursorChange): boolean {
    return this.#latest.get(change.member) === change;
  }

  #firstAfter({ version, member }: ChangeKey): number {
    let low = 0;
    for (let high = this.#changes.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const change = this.#changes[middle] as CursorChange;
      const order =
        change.version - version || (member === undefined ? 0 : compareText(change.member, member));
      if (order > 0) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
