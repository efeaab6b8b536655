import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { brief, follow, startWithRoom } from "./support.js";

test("a loop that stands still loses signals instead of gathering them, and is told", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const send = (body) => chat.signal({ room: "r", sender: "alice", body });
  const loop = chat.subscribe({ room: "r", member: "bob" });
  await loop.next();
  await Promise.all(range(1, 1000).map(() => send(Buffer.alloc(4096))));

  const { seen } = follow(loop);

  await expect.poll(() => brief(seen)).toContain("signals_lost r");
  await send("last");
  await expect.poll(() => String(seen.at(-1).body)).toBe("last");
  expect(seen.length).toBeLessThan(500);
});
