import { afterAll, test } from "vitest";

/**
 * Makes a test of each seed. `SEED=n` runs that one, and `SEEDS=n` the first n. `run` may give counts of what
 * happened, whose sums are printed when either is set.
 */
export function forEachSeed(title, countByDefault, run) {
  const { SEED, SEEDS } = process.env;
  const seeds = SEED
    ? [Number(SEED)]
    : Array.from({ length: Number(SEEDS ?? countByDefault) }, (_, at) => at + 1);
  const sums = {};
  test.for(seeds)(`${title}, with SEED=%i`, async (seed) => {
    for (const [name, count] of Object.entries((await run(seed)) ?? {}))
      sums[name] = (sums[name] ?? 0) + count;
  });
  if (SEED || SEEDS) afterAll(() => console.table(sums));
}
