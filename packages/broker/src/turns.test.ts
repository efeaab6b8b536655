import { expect, onTestFinished, test, vi } from "vitest";
import { Turns } from "./turns.js";

function replica() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let listen;
  const link = { subscribe: (_subject, listener) => (listen = listener), tell() {} };
  const turns = new Turns(link, "turns", 100);
  return {
    turns,
    hear: (rival, verb) => listen({ subject: `turns.${verb}.target.${rival}` }),
    async heldBackMs() {
      const startedMs = Date.now();
      const [endedMs] = await Promise.all([turns.giveWay("target").then(Date.now), vi.runAllTimersAsync()]);
      return endedMs - startedMs;
    },
  };
}

test("a rival that keeps missing its turn gets longer ones, until it has written", async () => {
  const { hear, heldBackMs } = replica();
  const unusedTurnMs = () => {
    hear("slow", "wants");
    return heldBackMs();
  };

  for (const ms of [100, 200, 400, 800, 1600, 3200, 3200]) expect(await unusedTurnMs()).toBe(ms);
  hear("slow", "wrote");
  expect(await unusedTurnMs()).toBe(100);
});

test("a rival's turn outlasts the write of a third replica", async () => {
  const { hear, heldBackMs } = replica();
  hear("quick", "wants");
  hear("slow", "wants");
  hear("quick", "wrote");

  expect(await heldBackMs()).toBe(100);
});

test("a rival's time does not run while it waits for an earlier turn", async () => {
  const { hear, heldBackMs } = replica();
  hear("stalled", "wants");
  hear("next", "wants");

  expect(await heldBackMs()).toBe(200);
});

test("a replica that has asked for a turn waits only for those that asked before it", async () => {
  const { turns, hear, heldBackMs } = replica();
  hear("earlier", "wants");
  turns.ask("target");
  expect(await heldBackMs()).toBe(100);

  hear("later", "wants");
  turns.ask("target");
  expect(await heldBackMs()).toBe(0);
});
