import { compareText } from "@postroom/shared/text";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PageTree } from "./page-tree.js";

const MIB = 1024 * 1024;

/** Pages in a map, which fail a read of one that is not there. */
class MemoryPages {
  held = new Map();
  reads = new Set();
  #last = 0;

  async read(page) {
    this.reads.add(page);
    if (!this.held.has(page)) throw new Error(`page ${page} is gone`);
    return this.held.get(page);
  }

  async write(bytes) {
    expect(bytes.length).toBeLessThan(MIB / 2);
    this.held.set(++this.#last, bytes);
    return this.#last;
  }
}

/** Few stems make keys collide, long ones make the tree deep, and the last two sort apart in UTF-16. */
const key = fc
  .tuple(fc.constantFrom("", "a", '"\0', "\uffff", "😀"), fc.nat(150), fc.constantFrom(0, 500))
  .map(([stem, number, padding]) => `${stem}${number}`.padEnd(padding, "."));
const entry = fc.record({
  key,
  permanent: fc.boolean(),
  fill: fc.uint8Array({ minLength: 1, maxLength: 7 }),
  size: fc.oneof(
    { weight: 100, arbitrary: fc.nat(300) },
    { weight: 1, arbitrary: fc.constantFrom(0, MIB / 4 - 1, MIB / 4, MIB) },
  ),
});
const step = fc.record({
  entries: fc.uniqueArray(entry, { selector: ({ key }) => key, maxLength: 150, size: "max" }),
  removedBetween: fc.option(fc.tuple(key, key), { freq: 2 }),
  scans: fc.array(fc.tuple(key, key, fc.integer({ min: 1, max: 40 })), { maxLength: 5 }),
});

async function expectScan(tree, model, from, to, limit) {
  const keys = [...model.keys()].filter((key) => compareText(key, from) >= 0 && compareText(key, to) < 0);
  const found = await tree.scan(from, to, limit);
  expect(found.map(({ key }) => key)).toEqual(keys.sort(compareText).slice(0, limit));
  expect(found.filter(({ key, value }) => !value.equals(model.get(key)))).toEqual([]);
}

test("a tree scans as a sorted map, leaves its older version whole, and needs no page it replaced", async () => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 8 }), async (steps) => {
    const pages = new MemoryPages();
    const model = new Map();
    let tree = new PageTree("room", pages, 0);
    for (const { entries, removedBetween, scans } of steps) {
      const churn = { written: [], replaced: [] };
      const added = entries.map(({ key, permanent, fill, size }) => ({
        key,
        permanent,
        value: Buffer.alloc(permanent ? size : size % 301, fill),
      }));
      const [low, high] = removedBetween ?? ["", ""];
      const removed = [low, ...model.keys()].filter((key) => key >= low && key <= high);
      const next = await tree.with(
        [
          ...removed.map((key) => ({ key, removed: true })),
          ...added.map(({ key, value, permanent }) => (permanent ? { key, parts: [value] } : { key, value })),
        ],
        churn,
      );
      await expectScan(tree, model, "", "\u{10ffff}", Infinity);

      for (const key of removed) model.delete(key);
      for (const { key, value } of added) model.set(key, value);
      for (const page of churn.replaced) expect(pages.held.delete(page)).toBe(true);
      tree = new PageTree("room", pages, next.root);
      for (const [from, to, limit] of scans) await expectScan(tree, model, from, to, limit);
    }
    await expectScan(tree, model, "", "\u{10ffff}", Infinity);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("once the replaced pages are deleted, a full scan reads every page that is left", async () => {
  const pages = new MemoryPages();
  let tree = new PageTree("room", pages, 0);
  for (let round = 0; round < 20; round++) {
    const churn = { written: [], replaced: [] };
    const keys = Array.from({ length: 50 }, (_, n) => `${(round * 50 + n * 37) % 700}`.padEnd(500, "."));
    tree = await tree.with(
      keys.map((key) => ({ key, value: Buffer.from(`${round}`) })),
      churn,
    );
    for (const page of churn.replaced) pages.held.delete(page);
  }
  pages.reads.clear();
  await tree.scan("", "z", Infinity);
  expect(pages.reads).toEqual(new Set(pages.held.keys()));

  const churn = { written: [], replaced: [] };
  const removals = (await tree.scan("", "z", Infinity)).map(({ key }) => ({ key, removed: true }));
  expect((await tree.with(removals, churn)).root).toBe(0);
  expect(new Set(churn.replaced)).toEqual(new Set(pages.held.keys()));
  expect(churn.written).toEqual([]);
});

test("a damaged index page is STORE_CORRUPT", async () => {
  const pages = new MemoryPages();
  const entries = [{ key: "a", value: Buffer.from("1") }];
  const tree = await new PageTree("room", pages, 0).with(entries, { written: [], replaced: [] });
  pages.held.get(tree.root)[10] ^= 1;
  await expect(tree.scan("", "z", 1)).rejects.toMatchObject({ reason: "STORE_CORRUPT" });
});
