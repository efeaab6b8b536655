import { runsOf } from "@postroom/shared/runs";
import { compareText } from "@postroom/shared/text";
import { Pack, slicesOf } from "../layout/pack.js";
import { firstNotBefore } from "../layout/sorted-map.js";
import { type Entry, type FrozenTable, type NewEntry, seal, unseal } from "../layout/table.js";

const NODE_BYTES = 8 * 1024;
/** Permanent values are laid end to end and cut into pages of this size, below the broker's payload limit. */
export const PACK_BYTES = 256 * 1024;
const NODE_LABEL = "index page";

/** A value in base64, or where it lies in consecutive packs. */
type Value = string | { readonly packs: number[]; readonly offset: number; readonly size: number };
type Item = readonly [key: string, value: Value];
/** An item to store, or with null a key to remove. */
type Write = readonly [key: string, value: Value | null];
type Child = readonly [firstKey: string, page: number];
export type Node = { readonly items: Item[] } | { readonly children: Child[] };

/** Where a tree's pages are kept. A page never changes once it is written. */
export interface PageStore {
  read(page: number): Promise<Buffer>;
  /** The page, if it is in memory. */
  atHand?(page: number): Buffer | undefined;
  write(bytes: Buffer): Promise<number>;
}

/** The pages that one insert wrote, and those that its new root no longer reaches. */
export interface PageChurn {
  readonly written: number[];
  readonly replaced: number[];
}

/**
 * A room's table as a copy-on-write B+ tree. A root page names one unchanging version of it, so a
 * single compare-and-set on the room's log commits any number of entries. Root 0 is the empty tree.
 */
export class PageTree implements FrozenTable {
  readonly #room: string;
  readonly #pages: PageStore;
  readonly root: number;

  constructor(room: string, pages: PageStore, root: number) {
    this.#room = room;
    this.#pages = pages;
    this.root = root;
  }

  async scan(from: string, to: string, limit: number): Promise<Entry[]> {
    const found = await this.#items(from, to, limit);
    return Promise.all(found.map(async ([key, value]) => ({ key, value: await this.#unpack(value) })));
  }

  async get(key: string): Promise<Buffer | undefined> {
    const [item] = await this.#items(key, `${key}\0`, 1);
    if (item && !unpacked.has(item)) unpacked.set(item, await this.#unpack(item[1]));
    return item && unpacked.get(item);
  }

  /** Gives a tree with `entries` written to it, and leaves this one as it is. */
  async with(entries: readonly NewEntry[], churn: PageChurn): Promise<PageTree> {
    if (entries.length === 0) return this;
    const items = (await this.#pack(entries, churn)).sort(byKey);
    let level = await this.#insert(this.root, items, churn);
    while (level.length > 1) level = await this.#writeLevel(level, (children) => ({ children }), churn);
    return new PageTree(this.#room, this.#pages, level[0]?.[1] ?? 0);
  }

  async #items(from: string, to: string, limit: number): Promise<Item[]> {
    const found: Item[] = [];
    for (let start = from; found.length < limit && compareText(start, to) < 0; ) {
      let nextLeafKey = to;
      let node = this.#nodeAtHand(this.root) ?? (await this.node(this.root));
      while ("children" in node) {
        const at = childFor(node.children, start);
        const page = node.children[at]?.[1] ?? 0;
        nextLeafKey = node.children[at + 1]?.[0] ?? nextLeafKey;
        node = this.#nodeAtHand(page) ?? (await this.node(page));
      }
      const { items } = node;
      const placeOf = (key: string): number => firstNotBefore(key, items.length, (at) => items[at]?.[0]);
      const first = placeOf(start);
      found.push(...items.slice(first, Math.min(placeOf(to), first + limit - found.length)));
      start = nextLeafKey;
    }
    return found;
  }

  #nodeAtHand(page: number): Node | undefined {
    const bytes = this.#pages.atHand?.(page);
    return bytes && parsed.get(bytes);
  }

  /** Gives the nodes that take the place of `page`: none, if all its keys are removed. */
  async #insert(page: number, items: readonly Write[], churn: PageChurn): Promise<Child[]> {
    const node = await this.node(page);
    if (page !== 0) churn.replaced.push(page);
    if ("items" in node) {
      return this.#writeLevel(
        [...new Map([...node.items, ...items])]
          .filter((item): item is [string, Value] => item[1] !== null)
          .sort(byKey),
        (run) => ({ items: run }),
        churn,
      );
    }
    const shares = node.children.map((): Write[] => []);
    for (const item of items) shares[childFor(node.children, item[0])]?.push(item);
    const children = node.children.map((child, index) => {
      const share = shares[index];
      return share?.length ? this.#insert(child[1], share, churn) : [child];
    });
    const left = (await Promise.all(children)).flat();
    return left.length > 1 ? this.#writeLevel(left, (run) => ({ children: run }), churn) : left;
  }

  /** Shares members out evenly over as few nodes as will hold them. */
  #writeLevel<Member extends Item | Child>(
    members: readonly Member[],
    nodeOf: (run: Member[]) => Node,
    churn: PageChurn,
  ): Promise<Child[]> {
    const sizes = new Map(members.map((member) => [member, JSON.stringify(member).length]));
    const total = [...sizes.values()].reduce((sum, size) => sum + size, 0);
    const largest = [...sizes.values()].reduce((most, size) => Math.max(most, size), 0);
    const runs = runsOf(
      members,
      total / Math.ceil(total / NODE_BYTES) + largest,
      (member) => sizes.get(member) ?? 0,
    );
    return Promise.all(
      runs.map(async (run): Promise<Child> => {
        const page = await this.#write(seal(NODE_LABEL, JSON.stringify(nodeOf(run))), churn);
        return [run[0]?.[0] ?? "", page];
      }),
    );
  }

  async #pack(entries: readonly NewEntry[], churn: PageChurn): Promise<Write[]> {
    const pack = new Pack();
    const placed = entries.map((entry) => ({
      key: entry.key,
      value:
        "removed" in entry ? null : "parts" in entry ? pack.add(entry.parts) : entry.value.toString("base64"),
    }));
    const pages = await Promise.all(pack.slices(PACK_BYTES).map((slice) => this.#write(slice, churn)));
    return placed.map(({ key, value }): Write => {
      if (value === null || typeof value === "string") return [key, value];
      const packs = slicesOf(value, PACK_BYTES).map((index) => pages[index] ?? 0);
      return [key, { packs, offset: value.offset % PACK_BYTES, size: value.size }];
    });
  }

  async #unpack(value: Value): Promise<Buffer> {
    if (typeof value === "string") return Buffer.from(value, "base64");
    const packs = await Promise.all(value.packs.map((page) => this.#pages.read(page)));
    return Buffer.concat(
      packs.map((pack, index) => pack.subarray(index === 0 ? value.offset : 0)),
      value.size,
    );
  }

  async packBytes(page: number): Promise<number> {
    return (await this.#pages.read(page)).length;
  }

  async node(page: number): Promise<Node> {
    if (page === 0) return { items: [] };
    const value = await this.#pages.read(page);
    const node: Node =
      parsed.get(value) ?? JSON.parse(unseal(this.#room, { key: NODE_LABEL, value }).toString());
    parsed.set(value, node);
    return node;
  }

  async #write(bytes: Buffer, churn: PageChurn): Promise<number> {
    const page = await this.#pages.write(bytes);
    churn.written.push(page);
    return page;
  }
}

/** A node stays parsed for as long as its page is cached. */
const parsed = new WeakMap<Buffer, Node>();
/** So does a value that `get` has given. */
const unpacked = new WeakMap<Item, Buffer>();

function byKey([a]: Write, [b]: Write): number {
  return compareText(a, b);
}

export function childFor(children: readonly Child[], key: string): number {
  const at = firstNotBefore(key, children.length, (index) => children[index]?.[0]);
  return children[at]?.[0] === key ? at : Math.max(0, at - 1);
}
