import { join } from "node:path";
import { openDb } from "@postroom/store/lmdb-file";
import { expect } from "vitest";
import { test } from "../../../support/test.js";
import { Random } from "../../random.js";
import { withChanges, within } from "./lmdb.js";

test("the simulated LMDB gives the ranges that the real one does", async ({ scope }) => {
  const random = new Random(1);
  const key = () =>
    Buffer.from(Array.from({ length: random.between(1, 3) }, () => random.pick([0, 1, 97, 255])));
  const real = openDb(join(scope.tempDir(), "real.mdb"));
  scope.defer(() => real.close());
  const changes = Array.from({ length: 60 }, () => ({
    key: key(),
    value: random.pick([key(), key(), undefined]),
  }));
  await Promise.all(changes.map(({ key, value }) => (value ? real.put(key, value) : real.remove(key))));
  const { entries } = withChanges(undefined, changes);

  for (let count = 0; count < 500; count++) {
    const backwards = random.chance(0.5) && { reverse: true, exclusiveStart: true, inclusiveEnd: true };
    const range = { start: key(), end: key(), limit: random.pick([undefined, 1, 5]), ...backwards };
    expect(within(entries, range)).toMatchObject([...real.getRange(range)]);
  }
});
