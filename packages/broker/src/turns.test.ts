import { expect, onTestFinished, test, vi } from "vitest";
import { Turns } from "./turns.js";

test("a rival that keeps missing its turn gets longer ones, until it has written", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let hear;
  const turns = new Turns({ subscribe: (_subject, listener) => (hear = listener) }, "turns", 100);
  const rival = (verb) => hear({ subject: `turns.${verb}.target.rival` });
  const unusedTurnMs = async () => {
    const startedMs = Date.now();
    rival("wants");
    await Promise.all([turns.giveWay("target"), vi.runAllTimersAsync()]);
    return Date.now() - startedMs;
  };

  for (const ms of [100, 200, 400, 800, 1600, 3200, 3200]) expect(await unusedTurnMs()).toBe(ms);
  rival("wrote");
  expect(await unusedTurnMs()).toBe(100);
});
