import { expect, test } from "vitest";
import { covers, laterOf, movedTo } from "./intake-mark.js";

const at = (seq, ms) => ({ epoch: 1, seq, ms });

test("a new leader whose clock is behind makes no message come twice, and none be skipped", () => {
  const reached = movedTo(at(7, 5000), at(8, 1000));

  expect([at(7, 5000), at(8, 1000), at(9, 1001)].map((mark) => covers(reached, mark))).toEqual([
    true,
    true,
    false,
  ]);
});

test("a seq that is used again is new, and its mark is the later one in either order", () => {
  const [lost, again] = [at(100, 1000), at(5, 2000)];

  expect(covers(lost, again)).toBe(false);
  expect([laterOf(lost, again), laterOf(again, lost)]).toEqual([again, again]);
});

test("a mark with no time goes by its seq", () => {
  expect([at(7, 9000), at(8, 9000)].map((mark) => covers(at(7), mark))).toEqual([true, false]);
});
