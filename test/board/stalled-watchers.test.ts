import { BoardService } from "@postroom/contracts/board";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { stalledCalls } from "../support/raw-calls.js";
import { test } from "../support/test.js";
import { ordinalsOf, startBoard } from "./support.js";

const KIB = 1024;

test("stalled watchers hold a small frame each, are not reset, and delay no other caller", async ({
  scope,
}) => {
  const board = await startBoard(scope, { send_bytes_max: 8 * KIB * KIB, stall_ms: 20 });
  await board.postMany(range(1, 500), { text: "x".repeat(KIB) });
  const requests = range(1, 100).map((n) => (n % 2 ? {} : { afterOrdinal: BigInt(n) }));
  const streams = stalledCalls(scope, board.service.address, BoardService.method.watch, requests, {
    connections: 5,
  });
  await expect.poll(() => streams.every((one) => one.readableLength >= 60 * KIB || one.closed)).toBe(true);

  const quick = board.watch();
  await quick.caughtUp();
  await board.post({ text: "live" });
  await quick.reaches(501);
  expect(ordinalsOf(quick.posts())).toEqual(range(1, 501));
  expect(await board.posts()).toHaveLength(501);
  expect(await board.service.metric("postroom_send_bytes")).toBeLessThan(streams.length * 12 * KIB);
  expect(streams.filter(({ closed }) => closed)).toEqual([]);
  expect(await board.service.metric("postroom_event_loop_delay_seconds_count")).toBeGreaterThan(0);
});
