import { expect, test } from "vitest";
import { HashedKeys } from "./hashed-keys.js";

/** Adds batches of keys "key 1", "key 2" and so on, each with its number as its seq. */
async function filled(batchSizes) {
  const values = new Map();
  const open = () => new HashedKeys("room", { get: async (key) => values.get(key) });
  const entryCounts = [];
  let count = 0;
  for (const length of batchSizes) {
    const entries = await open().entriesFor(Array.from({ length }, () => [`key ${++count}`, count]));
    for (const { key, value } of entries) values.set(key, value);
    entryCounts.push(entries.length);
  }
  return { keys: open(), values, count, entryCounts };
}

test("every key is found at any depth, and no other, whatever the sizes of the batches", async () => {
  const { keys, values, count } = await filled([1, 1023, 1, 20_000, 7, 1500, 1500, 32]);
  expect(Math.max(...[...values.keys()].map(({ length }) => length))).toBe("h00".length);
  const wrong = [];
  for (let n = 1; n <= count + 1000; n++)
    if (
      (keys.mayHold(`key ${n}`) ? await keys.seqOf(`key ${n}`) : undefined) !== (n <= count ? n : undefined)
    )
      wrong.push(n);
  expect(wrong).toEqual([]);
});

test("no batch rewrites many lists, and no list grows past its bound", async () => {
  const { values, entryCounts } = await filled(Array(40).fill(1000));
  expect(Math.max(...entryCounts)).toBeLessThan(30);
  expect(Math.max(...[...values.values()].map(({ length }) => length))).toBeLessThan(24 * 1024);
});

test("a damaged list refuses a lookup, which could otherwise let a retry be stored twice", async () => {
  const { keys, values } = await filled([10]);
  values.get("h")[9] ^= 1;
  await expect(keys.seqOf("key 1")).rejects.toMatchObject({ reason: "STORE_CORRUPT" });
});
