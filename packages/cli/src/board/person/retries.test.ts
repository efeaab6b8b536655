import { expect, test } from "vitest";
import { Retries } from "./retries.js";

test("a notice is due once after each pause, and is given up after its eighth failure", () => {
  const retries = new Retries();
  const notice = {};
  const pauses = [];
  for (let nowMs = 0, pauseMs = retries.add(notice, 0); pauseMs; pauseMs = retries.add(notice, nowMs)) {
    pauses.push(pauseMs / 1000);
    nowMs += pauseMs;
    expect(retries.take(nowMs - 1)).toBeUndefined();
    expect(retries.take(nowMs)).toBe(notice);
    expect(retries.take(nowMs)).toBeUndefined();
  }
  expect(pauses).toEqual([5, 15, 60, 300, 900, 1800, 3600]);
});

test("a thousand notices may wait", () => {
  const retries = new Retries();
  const pauses = Array.from({ length: 1001 }, () => retries.add({}, 0));
  expect(pauses.indexOf(undefined)).toBe(1000);
});
