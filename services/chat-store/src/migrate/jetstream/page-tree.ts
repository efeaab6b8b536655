import { compareText } from "@postroom/shared/text";
import { firstNotBefore } from "../../storage/embedded/layout/sorted-map.js";
import { type Entry, type Table, unseal } from "../../storage/embedded/layout/table.js";

const NODE_LABEL = "index page";

/** A value in base64, or where it lies in consecutive pages. */
type Value = string | { readonly packs: number[]; readonly offset: number; readonly size: number };
type Item = readonly [key: string, value: Value];
type Child = readonly [firstKey: string, page: number];
type Node = { readonly items: Item[] } | { readonly children: Child[] };

/** A node stays parsed for as long as its page is cached. */
const parsed = new WeakMap<Buffer, Node>();

/** A room's table, kept as a B+ tree whose pages are named by their stream seqs. Root 0 is the empty tree. */
export class PageTree implements Table {
  readonly #room: string;
  readonly #root: number;
  readonly #read: (page: number) => Promise<Buffer>;

  constructor(room: string, root: number, read: (page: number) => Promise<Buffer>) {
    this.#room = room;
    this.#root = root;
    this.#read = read;
  }

  async scan(from: string, to: string, limit: number): Promise<Entry[]> {
    const found: Item[] = [];
    for (let start = from; found.length < limit && compareText(start, to) < 0; ) {
      let nextLeafKey = to;
      let node = await this.#node(this.#root);
      while ("children" in node) {
        const at = childFor(node.children, start);
        nextLeafKey = node.children[at + 1]?.[0] ?? nextLeafKey;
        node = await this.#node(node.children[at]?.[1] ?? 0);
      }
      const { items } = node;
      const placeOf = (key: string): number => firstNotBefore(key, items.length, (at) => items[at]?.[0]);
      const first = placeOf(start);
      found.push(...items.slice(first, Math.min(placeOf(to), first + limit - found.length)));
      start = nextLeafKey;
    }
    return Promise.all(found.map(async ([key, value]) => ({ key, value: await this.#unpack(value) })));
  }

  async #node(page: number): Promise<Node> {
    if (page === 0) return { items: [] };
    const value = await this.#read(page);
    const node: Node =
      parsed.get(value) ?? JSON.parse(unseal(this.#room, { key: NODE_LABEL, value }).toString());
    parsed.set(value, node);
    return node;
  }

  async #unpack(value: Value): Promise<Buffer> {
    if (typeof value === "string") return Buffer.from(value, "base64");
    const packs = await Promise.all(value.packs.map((page) => this.#read(page)));
    return Buffer.concat(
      packs.map((pack, index) => pack.subarray(index === 0 ? value.offset : 0)),
      value.size,
    );
  }
}

function childFor(children: readonly Child[], key: string): number {
  const at = firstNotBefore(key, children.length, (index) => children[index]?.[0]);
  return children[at]?.[0] === key ? at : Math.max(0, at - 1);
}
