import { expect } from "vitest";
import { test } from "../../../support/test.js";
import { runFaults } from "../run.js";
import { BoardTrial } from "./trial.js";

const seed = Number(process.env.FAULT_SEED ?? 1);

test(`the board breaks no promise while replicas, brokers and links fail (seed ${seed})`, async ({
  scope,
}) => {
  const { history, found, evidenceDir } = await runFaults(scope, BoardTrial, { seed });
  expect(found, `see ${evidenceDir}`).toEqual([]);

  // The run met the cases that the rules are for.
  const { board } = history;
  expect(board.posts.some(({ attempts, ordinal }) => attempts > 1 && ordinal)).toBe(true);
  expect(board.published.some(({ healthy }) => healthy)).toBe(true);
  expect(board.watches.some(({ afterOrdinal }) => afterOrdinal > 0)).toBe(true);

  // The checker would have noticed a loss in this very history.
  board.lists[0].splice(board.posts.find(({ ordinal }) => ordinal).ordinal - 1, 1);
  expect(BoardTrial.violations(history).map(({ rule }) => rule)).toEqual(
    expect.arrayContaining(["post lost", "replicas", "watcher"]),
  );
}, 1_200_000);
