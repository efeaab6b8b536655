import { expect, test } from "vitest";
import { KeyMint } from "./keys.js";

test("keys rise even when the clock stands or goes back, and differ between clients", () => {
  const mint = new KeyMint();
  const keys = [35, ...Array(50).fill(36), 10, 1_800_000_000_000].map((nowMs) => mint.next(nowMs));

  expect([...new Set(keys)].sort()).toEqual(keys);
  expect(new Set(keys.map((key) => key.length))).toEqual(new Set([22]));
  expect(new KeyMint().next(35)).not.toBe(keys[0]);
});
