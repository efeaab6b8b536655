import { compareText } from "@postroom/shared/text";

/** About what an entry takes in memory beside its member's name. */
const ENTRY_BYTES = 128;

/** A place in a log. With no member, it is past all the entries of its version. */
export interface LogPlace {
  readonly version: number;
  readonly member?: string;
}

/** A member's cursor changed in a commit up to this version. */
export type LogEntry = Required<LogPlace>;

/**
 * Whose cursors have changed in one room, in the order of their latest changes. A member stands in it once,
 * so a subscriber that is far behind gets each cursor once.
 */
export class CursorLog {
  /** The log holds every change after this version. */
  readonly fromVersion: number;
  readonly #latest = new Map<string, LogEntry>();
  /** By version and then member. It includes entries that `#latest` has replaced, until they are half of it. */
  #entries: LogEntry[] = [];
  #bytes = ENTRY_BYTES;

  constructor(fromVersion: number) {
    this.fromVersion = fromVersion;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** `version` must be higher than that of every earlier call. */
  add(version: number, members: Iterable<string>): void {
    for (const member of [...members].sort(compareText)) {
      const entry = { version, member };
      if (!this.#latest.has(member)) this.#bytes += 2 * (ENTRY_BYTES + member.length);
      this.#latest.set(member, entry);
      this.#entries.push(entry);
    }
    if (this.#entries.length > 2 * this.#latest.size)
      this.#entries = this.#entries.filter((entry) => this.#isLatest(entry));
  }

  after(place: LogPlace, limit: number): LogEntry[] {
    const found: LogEntry[] = [];
    for (let at = this.#firstAfter(place); at < this.#entries.length && found.length < limit; at++) {
      const entry = this.#entries[at] as LogEntry;
      if (this.#isLatest(entry)) found.push(entry);
    }
    return found;
  }

  #isLatest(entry: LogEntry): boolean {
    return this.#latest.get(entry.member) === entry;
  }

  #firstAfter({ version, member }: LogPlace): number {
    let low = 0;
    for (let high = this.#entries.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const entry = this.#entries[middle] as LogEntry;
      const order = entry.version - version || (member === undefined ? 0 : compareText(entry.member, member));
      if (order > 0) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
