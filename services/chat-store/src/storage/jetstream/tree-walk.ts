import { compareText } from "@postroom/shared/text";
import type { ListableTable } from "../layout/room-editor.js";
import { childFor, type Node, type PageTree } from "./page-tree.js";

/** The nodes of a tree with their pages, parents first and in key order, from the leaf that would hold `from`. */
export async function* nodesOf(tree: PageTree, from = "", page = tree.root): AsyncGenerator<[number, Node]> {
  if (page === 0) return;
  const node = await tree.node(page);
  yield [page, node];
  if ("items" in node) return;
  for (const [, child] of node.children.slice(childFor(node.children, from)))
    yield* nodesOf(tree, from, child);
}

export function listable(tree: PageTree): ListableTable {
  return {
    scan: (from, to, limit) => tree.scan(from, to, limit),

    async keys(from, to, limit) {
      const keys: string[] = [];
      for await (const [, node] of nodesOf(tree, from)) {
        for (const [key] of "items" in node ? node.items : []) {
          if (keys.length >= limit || compareText(key, to) >= 0) return keys;
          if (compareText(key, from) >= 0) keys.push(key);
        }
      }
      return keys;
    },

    async lastKey(from, to) {
      const isBefore = ([key]: readonly [string, unknown]): boolean => compareText(key, to) < 0;
      let node = await tree.node(tree.root);
      while ("children" in node) node = await tree.node(node.children.findLast(isBefore)?.[1] ?? 0);
      const key = node.items.findLast(isBefore)?.[0];
      return key !== undefined && compareText(key, from) >= 0 ? key : undefined;
    },
  };
}
