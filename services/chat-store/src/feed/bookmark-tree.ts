import { hash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Bookmark } from "./bookmark.js";
import { bookmarkIn, type Entry, entriesOf, type Leaf, movedOn } from "./leaf.js";
import type { Records } from "./records.js";

/** About 500 rooms with short names. In any encoding, it fits the smallest max_payload that chat-store accepts. */
const LEAF_CHARS_MAX = 16 * 1024;
const DIGITS = [..."0123456789abcdef"];
const HASHES_PER_TURN = 2048;
/** About what a node takes in the cache beside its text. */
const NODE_BYTES = 192;
/** A node that has been split. It never changes again, and no leaf has this text. */
const SPLIT = "split";

type Node = Leaf | typeof SPLIT;

/** The nodes that a replica remembers, of all groups. */
export type NodeCache = LRUCache<string, Node>;

export function nodeCache(bytesMax: number): NodeCache {
  return new LRUCache({
    maxSize: bytesMax,
    sizeCalculation: (node) => NODE_BYTES + 2 * node.length,
  });
}

/**
 * A group's stored bookmarks, in a tree of records. The hex digits of the hash of a room's name are the path
 * to its leaf, and a full leaf splits in sixteen. So one write serves many rooms, and a read stays small.
 *
 * A bookmark only moves forward, which makes every write safe to repeat and to race.
 */
export class BookmarkTree {
  static #made = 0;
  readonly #records: Records;
  readonly #groupId: string;
  readonly #cache: NodeCache;
  readonly #loading = new Map<string, Promise<Node>>();
  /** Keeps this object's entries in the cache apart from all others. */
  #cachePrefix = `${BookmarkTree.#made++} `;

  constructor(records: Records, groupId: string, cache: NodeCache) {
    this.#records = records;
    this.#groupId = groupId;
    this.#cache = cache;
  }

  /** As of the last `forget` or later, and with all that this object has saved. */
  async get(room: string): Promise<Bookmark | undefined> {
    let digits = "";
    for (let depth = 0; ; depth++) {
      const path = digits.slice(0, depth);
      const node = this.#cache.get(this.#cachePrefix + path) ?? (await this.#load(path));
      if (node !== SPLIT) return bookmarkIn(node, room);
      digits ||= digitsOf(room);
    }
  }

  /** Has later reads see what other replicas have saved. */
  forget(): void {
    this.#cachePrefix = `${BookmarkTree.#made++} `;
  }

  async save(bookmarks: ReadonlyMap<string, Bookmark>): Promise<void> {
    if (bookmarks.size > 0) await this.#saveUnder("", [...bookmarks]);
  }

  /** Every bookmark, a leaf at a time. */
  async *leaves(path = ""): AsyncGenerator<Entry[], void> {
    const { value: node = "" } = await this.#records.read<Node>(this.#key(path));
    if (node !== SPLIT) yield entriesOf(node);
    else for (const digit of DIGITS) yield* this.leaves(path + digit);
  }

  #load(path: string): Promise<Node> {
    const name = this.#cachePrefix + path;
    const loading =
      this.#loading.get(name) ??
      this.#records
        .read<Node>(this.#key(path))
        .then(({ value }) => this.#remember(name, value))
        .finally(() => this.#loading.delete(name));
    this.#loading.set(name, loading);
    return loading;
  }

  async #saveUnder(path: string, entries: readonly Entry[]): Promise<void> {
    if (this.#cache.get(this.#cachePrefix + path) === SPLIT) return this.#saveInChildren(path, entries);
    let inChildren = false;
    const { value } = await this.#records.update<Node>(this.#key(path), async (node = "") => {
      if (node === SPLIT) return undefined;
      const moved = movedOn(node, entries);
      if (moved.length <= LEAF_CHARS_MAX) return moved === node ? undefined : moved;
      // The children are written first, so a split that is cut short has hidden nothing.
      await this.#saveInChildren(path, entriesOf(moved));
      inChildren = true;
      return SPLIT;
    });
    if (this.#remember(this.#cachePrefix + path, value) === SPLIT && !inChildren)
      await this.#saveInChildren(path, entries);
  }

  async #saveInChildren(path: string, entries: readonly Entry[]): Promise<void> {
    const children = new Map<string, Entry[]>();
    for (const [index, entry] of entries.entries()) {
      if (index % HASHES_PER_TURN === 0) await nextTurn();
      const child = digitsOf(entry[0]).slice(0, path.length + 1);
      if (!children.get(child)?.push(entry)) children.set(child, [entry]);
    }
    // Below the root, children are saved in turn, which bounds the leaves that are in memory at once.
    if (path === "") await Promise.all([...children].map(([child, some]) => this.#saveUnder(child, some)));
    else for (const [child, some] of children) await this.#saveUnder(child, some);
  }

  #remember(name: string, node: Node = ""): Node {
    this.#cache.set(name, node);
    return node;
  }

  #key(path: string): string {
    return `${this.#groupId}.rooms${path}`;
  }
}

function digitsOf(room: string): string {
  return hash("sha256", room);
}
