import { expect, test } from "vitest";
import { corrected, GAPS_KEPT, withGap } from "./loss-balance.js";

const EMPTY = { epoch: 7, seq: 0, lost: 0, gaps: [] };
const marks = (...seqs) => seqs.map((seq) => ({ epoch: 7, seq, ms: 0 }));

test("a stored message leaves the count once, and its neighbours stay in it", () => {
  const counted = withGap(withGap(EMPTY, { after: 0, through: 5 }), { after: 10, through: 12 });
  const stored = [...marks(1, 3, 3, 8, 12), { epoch: 6, seq: 4, ms: 0 }];

  const balance = corrected(counted, stored);

  expect(balance.lost).toBe(4);
  expect(corrected(balance, stored)).toBe(balance);
  expect(corrected(balance, marks(2, 4, 5, 11))).toEqual({ ...EMPTY, seq: 12 });
});

test("only the newest gaps are kept, however they came about, and all stay counted", () => {
  const odd = Array.from({ length: 100 }, (_, n) => 2 * n + 1);
  const added = odd.reduce((balance, seq) => withGap(balance, { after: seq, through: seq + 1 }), EMPTY);
  const split = corrected(withGap(EMPTY, { after: 0, through: 200 }), marks(...odd));

  expect(split).toEqual(added);
  expect(split.lost).toBe(100);
  expect(split.gaps).toHaveLength(GAPS_KEPT);
  expect(split.gaps.at(-1)).toEqual({ after: 199, through: 200 });
});
