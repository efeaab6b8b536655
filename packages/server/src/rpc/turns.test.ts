import { expect, test } from "vitest";
import { Turns } from "./turns.js";

test("lanes alternate, groups rotate, and a group keeps its order", async () => {
  const turns = new Turns();
  const served = [];
  const ask = (lane, name) => turns.next({ lane, group: name[0] }).then(() => served.push(name));
  await Promise.all([
    ...["a1", "a2", "a3", "b1"].map((name) => ask("bulk", name)),
    ...["x1", "x2", "y1"].map((name) => ask("prompt", name)),
  ]);
  expect(served).toEqual(["x1", "a1", "y1", "b1", "x2", "a2", "a3"]);
});

test("the event loop runs between steps that each use up a slice, however many wait", async () => {
  const turns = new Turns();
  const events = [];
  const step = async () => {
    await turns.next({ lane: "bulk", group: "" });
    await Promise.resolve();
    for (const endMs = performance.now() + 5; performance.now() < endMs; );
    events.push("step");
    setImmediate(() => events.push("loop"));
  };
  await Promise.all([step(), step(), step()]);
  expect(events).toEqual(["step", "loop", "step", "loop", "step"]);
});
