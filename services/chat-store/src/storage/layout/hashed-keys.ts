import {
  digestOf,
  LEAD_DIGITS,
  listOf,
  merged,
  RECORD_BYTES,
  seqIn,
  spanOf,
  withSeqsAfter,
} from "./digest-list.js";
import type { KeyedSeq } from "./recent-keys.js";
import { corrupt, type Entry, type FrozenTable, seal, unseal } from "./table.js";

export const HASHED_KEYS = "h";
const LIST_BYTES_MAX = 1024 * RECORD_BYTES;
const SEEN_MAX = 4096;
const DIGITS = [..."0123456789abcdef"];

/** Stored as `children` (2) | `list`. */
interface Node {
  /** A bit for each digit that leads to another node. */
  readonly children: number;
  readonly list: Buffer;
}

const EMPTY: Node = { children: 0, list: Buffer.alloc(0) };

/** A table gives the same buffer for a value while it has it in memory, so each is checked once. */
const decoded = new WeakMap<Buffer, Node>();

/**
 * Scattered idempotency keys, stored so that a hundred or so share each rewritten page.
 *
 * The entry "h<prefix>" is a node with a list of digests that start with that prefix. New ones join the node of
 * the empty prefix. A list that is too long passes its largest shares down to the nodes whose prefixes are a digit
 * longer. So a digest is in one of the nodes along its prefixes.
 */
export class HashedKeys {
  readonly #room: string;
  readonly #table: FrozenTable;
  /** By prefix. The references are weak, so that only the table's cache of pages decides what stays in memory. */
  readonly #seen = new Map<string, WeakRef<Node>>();
  #knownEmpty = false;

  constructor(room: string, table: FrozenTable) {
    this.#room = room;
    this.#table = table;
  }

  /** False if the nodes that are at hand show the key to be absent. It reads nothing. */
  mayHold(key: string): boolean {
    if (this.#knownEmpty) return false;
    const digest = digestOf(this.#room, key);
    for (let digits = 0; ; digits++) {
      const node = this.#seen.get(digest.slice(0, digits))?.deref();
      if (!node || seqIn(node.list, digest) !== undefined) return true;
      if ((node.children & bitOf(digest.charAt(digits))) === 0) return false;
    }
  }

  async seqOf(key: string): Promise<number | undefined> {
    if (this.#knownEmpty) return undefined;
    const digest = digestOf(this.#room, key);
    for (let digits = 0; ; digits++) {
      const { list, children } = await this.#node(digest.slice(0, digits));
      const seq = seqIn(list, digest);
      if (seq !== undefined || (children & bitOf(digest.charAt(digits))) === 0) return seq;
    }
  }

  /** The entries that add these keys. */
  async entriesFor(keys: readonly KeyedSeq[]): Promise<Entry[]> {
    const added = listOf(keys.map(([key, seq]) => [digestOf(this.#room, key), seq]));
    return this.#add("", await this.#node(""), added);
  }

  async #add(prefix: string, node: Node, added: Buffer): Promise<Entry[]> {
    const list = merged(node.list, added);
    if (list.length <= LIST_BYTES_MAX || prefix.length === LEAD_DIGITS)
      return [entryOf(prefix, node.children, [list])];
    const shares = DIGITS.map((digit) => {
      const { start, end } = spanOf(list, prefix + digit);
      return { digit, records: list.subarray(start, end) };
    });
    const passed: typeof shares = [];
    let bytes = list.length;
    for (const share of [...shares].sort((a, b) => b.records.length - a.records.length)) {
      if (bytes <= LIST_BYTES_MAX) break;
      passed.push(share);
      bytes -= share.records.length;
    }
    const below = passed.map(async ({ digit, records }) => {
      const child = node.children & bitOf(digit) ? await this.#node(prefix + digit) : EMPTY;
      return this.#add(prefix + digit, child, records);
    });
    const children = passed.reduce((bits, { digit }) => bits | bitOf(digit), node.children);
    const kept = shares.filter((share) => !passed.includes(share)).map(({ records }) => records);
    return [entryOf(prefix, children, kept), ...(await Promise.all(below)).flat()];
  }

  /** The first node, or one that its parent names. */
  async #node(prefix: string): Promise<Node> {
    const known = this.#seen.get(prefix)?.deref();
    if (known) return known;
    const key = HASHED_KEYS + prefix;
    const value = await this.#table.get(key);
    if (!value) {
      if (prefix !== "") throw corrupt(this.#room, `the entry "${key}" is missing`);
      this.#knownEmpty = true;
      return EMPTY;
    }
    const node = decoded.get(value) ?? nodeOf(this.#room, { key, value });
    decoded.set(value, node);
    if (this.#seen.size >= SEEN_MAX) this.#seen.clear();
    this.#seen.set(prefix, new WeakRef(node));
    return node;
  }
}

/** One of HashedKeys' entries without the keys of seqs up to `seq`. Undefined if it has none of those. */
export function withoutSeqsThrough(room: string, entry: Entry, seq: number): Entry | undefined {
  const { children, list } = nodeOf(room, entry);
  const kept = withSeqsAfter(list, seq);
  return kept.length < list.length
    ? entryOf(entry.key.slice(HASHED_KEYS.length), children, [kept])
    : undefined;
}

function bitOf(digit: string): number {
  return 1 << Number.parseInt(digit, 16);
}

function nodeOf(room: string, entry: Entry): Node {
  const bytes = unseal(room, entry);
  return { children: bytes.readUInt16BE(), list: bytes.subarray(2) };
}

function entryOf(prefix: string, children: number, lists: readonly Buffer[]): Entry {
  const key = HASHED_KEYS + prefix;
  return { key, value: seal(key, Buffer.concat([Buffer.of(children >> 8, children & 0xff), ...lists])) };
}
