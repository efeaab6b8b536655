import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Pace } from "./pace.js";

test("other work gets a turn of the event loop between any two slices of long tasks", async () => {
  const order = [];
  const long = async (name) => {
    const pace = new Pace();
    for (let slice = 0; slice < 3; slice++) await pace.rest().then(() => order.push(name));
  };
  const short = async () => {
    while (order.length < 12) await nextTurn().then(() => order.push("-"));
  };

  await Promise.all([short(), long("a"), long("b")]);

  expect(order.join("")).toMatch(/^(-a-b){3}-?$/);
});
