import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { openEmbedded, openRoom } from "./support.js";

test("the cursors that rooms write count towards the size of their flush", async ({ scope }) => {
  const { storage, writer } = await openEmbedded(scope, { commit_bytes_max: 100_000 });
  const commit = vi.spyOn(storage, "commit");
  const members = range(1, 200).map((n) => `member-${n}`);

  await Promise.all(range(1, 3).map((n) => writer.run(`small-${n}`, openRoom(["bob"]))));
  await Promise.all(range(1, 3).map((n) => writer.run(`large-${n}`, openRoom(members))));

  expect(commit.mock.calls.map(([writes]) => writes.length)).toEqual([3, 1, 1, 1]);
});
