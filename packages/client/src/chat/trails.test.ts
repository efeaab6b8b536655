import fc from "fast-check";
import { expect, test } from "vitest";
import { range } from "../../../../test/support/range.js";
import { Trails } from "./trails.js";

const BOB = { member: "bob" };
const marks = (first, last, epochMs = 1) => range(first, last).map((seq) => ({ seq, epochMs }));

test("a write gets the latest landmark of the nearest seq from its own on, and a read only that of its own", () => {
  const seq = fc.integer({ min: 1, max: 60 });
  const landmark = fc.record(
    { seq, epochMs: fc.maxSafeNat(), bodyCrc32: fc.nat() },
    { requiredKeys: ["seq", "epochMs"] },
  );
  const property = fc.property(
    fc.array(fc.array(landmark, { maxLength: 20, size: "max" })),
    seq,
    (frames, wanted) => {
      const trails = new Trails();
      for (const frame of frames) trails.add("r", BOB, frame);
      const [nearest] = frames
        .flat()
        .reverse()
        .filter((one) => one.seq >= wanted)
        .sort((a, b) => a.seq - b.seq);
      expect(trails.toWrite("r", BOB, wanted)).toEqual(nearest);
      expect(trails.toRead("r", BOB, wanted)).toEqual(nearest?.seq === wanted ? nearest : undefined);
    },
  );
  fc.assert(property, { seed: 1 });
});

test.for([1, 50, 5000])(
  "in frames of %i, a trail keeps its latest 1,024 landmarks, and not twice as many",
  (size) => {
    const trails = new Trails();
    for (let first = 1; first <= 5000; first += size) trails.add("r", BOB, marks(first, first + size - 1));
    expect(trails.toRead("r", BOB, 5000 - 1023)).toBeDefined();
    expect(trails.toRead("r", BOB, 5000 - 2048)).toBeUndefined();
  },
);

test("a member falls back on its own fetches, and on the service's unless the call is made for it", () => {
  const trails = new Trails();
  trails.add("r", {}, marks(1, 3, 10));
  trails.add("r", { asMember: "bob" }, marks(1, 2, 20));
  trails.add("r", BOB, marks(1, 1, 30));
  const times = (to) => range(1, 3).map((seq) => trails.toRead("r", to, seq)?.epochMs);
  expect(times(BOB)).toEqual([30, 20, 10]);
  expect(times({ ...BOB, asMember: "bob" })).toEqual([30, 20, undefined]);
  expect(times({ member: "eve" })).toEqual([10, 10, 10]);
});

test("the trail that was used longest ago gives way, and one that was forgotten starts again", () => {
  const trails = new Trails();
  const given = marks(1, 1000);
  for (const n of range(1, 500)) {
    trails.add(`r${n}`, BOB, given);
    trails.toWrite("r1", BOB, 1);
  }
  trails.forgetRoom("r500");
  trails.forget("r499", BOB);
  trails.add("r499", BOB, marks(7, 7));
  expect(["r1", "r2", "r499", "r500"].map((room) => trails.toWrite(room, BOB, 1)?.seq)).toEqual([
    1,
    undefined,
    7,
    undefined,
  ]);
});
