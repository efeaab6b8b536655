import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { message, startChat } from "./support.js";

test.for([
  ["one room is checkpointed at half of", 1, 6],
  ["a hundred rooms is checkpointed at all of", 100, 11],
])("a journal of %s journal_bytes_max", async ([, rooms, expected], { scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { journal_bytes_max: 200_000 });
  await Promise.all(range(1, rooms).map((n) => chat.openRoom({ room: `r${n}` })));
  const rotated = () => [2, 3].some((n) => existsSync(join(service.rows.store_root, `journal-${n}`)));

  let appends = 0;
  for (; appends < 20 && !rotated(); appends++) await chat.append(message("r1", Buffer.alloc(20_000)));
  expect(appends).toBe(expected);
});
