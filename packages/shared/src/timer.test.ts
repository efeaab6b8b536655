import { expect, onTestFinished, test, vi } from "vitest";
import { startTimer } from "./timer.js";

test("a timer of 60 days fires after 60 days, unless it is called off on the way", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const delayMs = 60 * 86_400_000;
  const fired = [];
  startTimer(delayMs, () => fired.push("kept"));
  const callOff = startTimer(delayMs, () => fired.push("called off"));

  vi.advanceTimersByTime(delayMs - 1);
  callOff();
  expect(fired).toEqual([]);
  vi.advanceTimersByTime(1);
  expect(fired).toEqual(["kept"]);
});
