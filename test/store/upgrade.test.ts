import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { openStoreFolder } from "@postroom/store/store-folder";
import { expect, vi } from "vitest";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { format, NOTES, steps } from "./made-up-format.js";

const [STAMP_KEY, FINISHED_VERSION_KEY] = [Buffer.from([0]), Buffer.from([0, 0])];

/** A folder at version 1, in which each note holds its own name. */
async function firstVersion(scope) {
  const root = scope.tempDir();
  const folder = await openStoreFolder(root, format(1));
  for (const name of NOTES) await folder.db.put(Buffer.from(name), Buffer.from(name));
  await folder.close();
  return root;
}

/** Every value in the folder, in order: the stamp, the finished version if there is one, and the notes. */
async function valuesAt(root, version, plan) {
  const folder = await openStoreFolder(root, format(version), plan);
  const values = [...folder.db.getRange({ start: STAMP_KEY })].map(({ value }) => `${value}`);
  await folder.close();
  return values;
}

test("a store opened with format 1, then 2, refuses format 1 by name", async ({ scope }) => {
  const root = await firstVersion(scope);
  expect(await valuesAt(root, 2)).toEqual(["made-up/2", "a", "b"]);
  await expect(valuesAt(root, 1)).rejects.toThrow(
    `store_root ${root} has format version 2 of made-up, but this release reads up to 1; upgrade postroom`,
  );
  expect(await valuesAt(root, 2)).toEqual(["made-up/2", "a", "b"]);
});

test("steps run in order, once, with their progress in the log", async ({ scope }) => {
  const root = await firstVersion(scope);
  const lines = [];
  const plan = { steps: steps(), log: { info: (fields, message) => lines.push({ ...fields, message }) } };
  for (const _ of ["upgrade", "reopen"]) {
    expect(await valuesAt(root, 3, plan)).toEqual(["made-up/3", "[A]", "[B]"]);
  }
  expect(lines).toMatchObject([
    { message: "upgrading the stored format", place: `store_root ${root}`, from: 1, to: 3 },
    { step: 2, done: 1, total: 2 },
    { step: 2, done: 2, total: 2 },
    { step: 3, done: 1, total: 2 },
    { step: 3, done: 2, total: 2 },
    { message: "upgraded the stored format" },
  ]);
});

test("a new folder starts at the newest version, with no step run", async ({ scope }) => {
  const reached = vi.fn();
  expect(await valuesAt(scope.tempDir(), 3, { steps: steps(reached) })).toEqual(["made-up/3"]);
  expect(reached).not.toHaveBeenCalled();
});

test.for([
  { point: "upgrading the stored format", raised: false, stepsLeft: [2, 3] },
  { point: "2: start", raised: true, stepsLeft: [2, 3] },
  { point: "2: after a", raised: true, stepsLeft: [2, 3] },
  { point: "2: after b", raised: true, stepsLeft: [2, 3] },
  { point: "3: start", raised: true, stepsLeft: [3] },
  { point: "3: after a", raised: true, stepsLeft: [3] },
  { point: "3: after b", raised: true, stepsLeft: [3] },
  { point: "upgraded the stored format", raised: true, stepsLeft: [] },
])("an upgrade that is killed at $point resumes", async ({ point, raised, stepsLeft }, { scope }) => {
  const root = await firstVersion(scope);
  const script = join(repoRoot, "test/store/killed-upgrader.ts");
  const child = spawn(process.execPath, ["--import", "tsx", script, root, point], { stdio: "inherit" });
  expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);

  if (raised) {
    for (const older of [1, 2]) await expect(valuesAt(root, older)).rejects.toThrow("format version 3");
  } else {
    expect(await valuesAt(root, 1)).toEqual(["made-up/1", "a", "b"]);
  }
  const points = [];
  const plan = { steps: steps((reached) => points.push(reached)) };
  expect(await valuesAt(root, 3, plan)).toEqual(["made-up/3", "[A]", "[B]"]);
  expect(points.filter((reached) => reached.endsWith("start"))).toEqual(stepsLeft.map((n) => `${n}: start`));
});

test("a step that fails stops the start, and a later release finishes it before its own", async ({
  scope,
}) => {
  const root = await firstVersion(scope);
  const failing = { steps: { 2: () => Promise.reject(new Error("the disk is full")) } };
  await expect(valuesAt(root, 2, failing)).rejects.toThrow(`cannot use store_root ${root}: the disk is full`);
  expect(await valuesAt(root, 3, { steps: steps() })).toEqual(["made-up/3", "[A]", "[B]"]);
});

test("a stamp that a newer release raises during a step is not lowered again", async ({ scope }) => {
  const root = await firstVersion(scope);
  const overtaken = { steps: { 2: ({ db }) => db.put(STAMP_KEY, Buffer.from("made-up/3")) } };
  await expect(valuesAt(root, 2, overtaken)).rejects.toThrow("format version 3");
  expect(await valuesAt(root, 3, { steps: steps() })).toEqual(["made-up/3", "[A]", "[B]"]);
});

test.for(["junk", "", "-1", "2"])(
  "a finished version of %j is refused as damage",
  async (text, { scope }) => {
    const root = scope.tempDir();
    const folder = await openStoreFolder(root, format(1));
    await folder.db.put(FINISHED_VERSION_KEY, Buffer.from(text));
    await folder.close();
    await expect(valuesAt(root, 3)).rejects.toThrow("has a damaged record of its upgrade to made-up/1");
  },
);
