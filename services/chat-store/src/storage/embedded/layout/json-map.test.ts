import fc from "fast-check";
import { expect, test } from "vitest";
import { JsonMap } from "./json-map.js";

const key = fc.constantFrom(..."abcdefgh");
const step = fc.tuple(fc.constantFrom("set", "delete", "checkpoint", "settle"), key, fc.nat(3));

test("a map reads as a plain one through sets, deletes and checkpoints", async () => {
  const property = fc.asyncProperty(fc.array(step, { size: "medium" }), async (steps) => {
    const [stored, model] = [new Map(), new Map()];
    const scan = async (from, to, limit) =>
      [...stored.keys()]
        .filter((key) => key >= from && key < to)
        .sort()
        .slice(0, limit)
        .map((key) => stored.get(key));
    const map = new JsonMap("room", { scan }, "c");
    let settle;
    for (const [verb, key, value] of steps) {
      if (verb === "set" || verb === "delete") for (const target of [map, model]) target[verb](key, value);
      else if (settle) settle = void settle();
      else {
        const entries = [];
        settle = map.checkpoint(entries);
        for (const entry of entries) entry.removed ? stored.delete(entry.key) : stored.set(entry.key, entry);
      }
      expect(await map.get(key)).toBe(model.get(key));
      const later = [...model.keys()].filter((other) => other > "a").sort();
      expect(await map.after("a", value + 1)).toEqual(later.slice(0, value + 1).map((key) => model.get(key)));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
