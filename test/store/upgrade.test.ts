import { openStoreFolder } from "@postroom/store/store-folder";
import { expect } from "vitest";
import { test } from "../support/test.js";

const format = (version) => ({ name: "made-up", version });

/** Every value in the folder, in order. The stamp comes first. */
async function valuesAt(root, version) {
  const folder = await openStoreFolder(root, format(version));
  const values = [...folder.db.getRange({ start: Buffer.from([0]) })].map(({ value }) => `${value}`);
  await folder.close();
  return values;
}

test("a store opened with format 1, then 2, refuses format 1 by name", async ({ scope }) => {
  const root = scope.tempDir();
  const folder = await openStoreFolder(root, format(1));
  for (const name of ["a", "b"]) await folder.db.put(Buffer.from(name), Buffer.from(name));
  await folder.close();

  expect(await valuesAt(root, 2)).toEqual(["made-up/2", "a", "b"]);
  await expect(valuesAt(root, 1)).rejects.toThrow(
    `store_root ${root} has format version 2 of made-up, but this release reads up to 1; upgrade postroom`,
  );
  expect(await valuesAt(root, 2)).toEqual(["made-up/2", "a", "b"]);
});

test("a new folder starts at the newest version", async ({ scope }) => {
  expect(await valuesAt(scope.tempDir(), 3)).toEqual(["made-up/3"]);
});
