import fc from "fast-check";
import { expect, test } from "vitest";
import { further, UNREAD } from "./bookmark.js";
import { BookmarkTree, nodeCache } from "./bookmark-tree.js";
import { Records } from "./records.js";

/** Compare-and-set in memory. It yields before each step, so that two replicas' steps interleave. */
function memoryStore() {
  const held = new Map();
  return {
    held,
    read: async (key) => held.get(key),
    async write(key, value, revision) {
      await Promise.resolve();
      if ((held.get(key)?.revision ?? 0) !== revision) return undefined;
      held.set(key, { revision: revision + 1, value });
      return revision + 1;
    },
  };
}

const treeOn = (store) =>
  new BookmarkTree(new Records(store, { commit_attempts_max: 32, turn_ms: 1 }), "id", nodeCache(2 ** 20));
/** Some names are prefixes of others, or look like a leaf's numbers. */
const room = fc
  .tuple(fc.constantFrom("", "0,0,", "split", "😀".repeat(60)), fc.nat(400))
  .map((parts) => parts.join(""));
const bookmark = fc
  .record({ incarnation: fc.nat(2), seq: fc.nat(1000) })
  .map((some) => ({ ...UNREAD, ...some }));
const batch = fc
  .array(fc.tuple(room, bookmark), { minLength: 100, maxLength: 400 })
  .map((all) => new Map(all));

test("racing replicas leave each room's furthest bookmark, however the leaves split", async () => {
  const property = fc.asyncProperty(fc.array(batch, { minLength: 6, maxLength: 10 }), async (batches) => {
    const store = memoryStore();
    const replicas = [treeOn(store), treeOn(store)];
    await Promise.all(batches.map((some, index) => replicas[index % 2].save(some)));
    const expected = new Map();
    for (const [name, one] of batches.flatMap((some) => [...some]))
      expected.set(name, further(expected.get(name), one));

    const [reader] = replicas;
    reader.forget();
    expect(store.held.size).toBeGreaterThan(1);
    expect(await Promise.all([...expected.keys()].map((name) => reader.get(name)))).toEqual([
      ...expected.values(),
    ]);
    const listed = [];
    for await (const leaf of reader.leaves()) listed.push(...leaf.map(([name]) => name));
    expect(listed.sort()).toEqual([...expected.keys()].sort());
  });
  await fc.assert(property, { seed: 20261226, numRuns: 10 });
});
