import { expect, test } from "vitest";
import { brokerViolations } from "./broker-checker.js";
import { criticalErrors } from "./brokers.js";

const ALIKE = ["9 messages", "9 messages", "9 messages"];
const QUIET = "[INF] Server is ready\n";

function brokenRules(copies, log) {
  const cluster = { servers: [{ log: QUIET }, { log }] };
  const history = { copies: { log: copies }, criticalErrors: criticalErrors(cluster) };
  return brokerViolations(history).map(({ rule }) => rule);
}

test("brokers with equal copies and quiet logs pass", () => {
  expect(brokenRules(ALIKE, QUIET)).toEqual([]);
});

test("a copy that has drifted is found", () => {
  expect(brokenRules(ALIKE.with(2, "8 messages"), QUIET)).toEqual(["copies"]);
});

test("a critical write error is found, even from before a restart", () => {
  const log = `[ERR] JetStream stream '$G > KV_x' critical write error: last msgid mismatch\n${QUIET}`;
  expect(brokenRules(ALIKE, log)).toEqual(["write error"]);
});
