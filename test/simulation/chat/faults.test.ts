// Faults that random runs meet too seldom, each played on the simulated machine step by step.

import { expect, test } from "vitest";
import { range } from "../../support/range.js";
import { Random } from "../random.js";
import { CONF } from "./conf.js";
import { Clock } from "./machine/clock.js";
import { Machine } from "./machine/machine.js";

const append = (body) => ({ room: "r", kind: 1, sender: "ann", body: Buffer.from(body) });

function onMachine(seed, story) {
  const clock = new Clock();
  const machine = new Machine({ clock, random: new Random(seed), conf: CONF, note() {} });
  return clock.run(() => story(machine), 60_000);
}

async function bodiesOn(machine) {
  return (await machine.demand("fetch", { room: "r" })).messages.map(({ body }) => `${Buffer.from(body)}`);
}

test.for(range(1, 12))("a store whose first start was killed at disk call %i outlasts a power cut", (calls) =>
  onMachine(calls, async (machine) => {
    machine.planCrash("kill", "disk call", calls);
    machine.start();
    await machine.demand("openRoom", { room: "r" });
    await machine.demand("append", append("kept"));

    machine.crash("power cut");

    expect(await bodiesOn(machine)).toEqual(["kept"]);
  }),
);

/**
 * Appends `body` while the disk's next calls fail as `failures` says, and kills the process. The next one cannot move
 * the journal into LMDB. It stores "kept", and the power is cut. Gives the bodies that are left.
 */
async function afterUnsureWrite(machine, body, failures) {
  machine.start();
  await machine.demand("openRoom", { room: "r" });
  machine.device.fails = () => failures.shift() ?? false;
  expect(await machine.call("append", append(body))).toBe("OUTCOME_UNKNOWN");
  machine.device.fails = (what) => what === "transaction";
  machine.crash("kill");
  await machine.demand("append", append("kept"));
  machine.crash("power cut");
  return bodiesOn(machine);
}

test.for(range(1, 8))(
  "a write whose flush failed, and which a restart found, outlasts a power cut, with seed %i",
  (seed) =>
    onMachine(seed, async (machine) => {
      // The write reaches the page cache. Its flush fails, and so does taking it back.
      const bodies = await afterUnsureWrite(machine, "unsure".repeat(200), [false, true, true]);

      expect(bodies).toEqual(["unsure".repeat(200), "kept"]);
    }),
);

test.for(range(1, 8))(
  "a write that was taken back unflushed does not return in a later one's place, with seed %i",
  (seed) =>
    onMachine(seed, async (machine) => {
      // The write, its flush, the truncation, and the flush of that.
      const bodies = await afterUnsureWrite(machine, "unsure", [false, true, false, true]);

      expect(bodies).toEqual(["kept"]);
    }),
);
