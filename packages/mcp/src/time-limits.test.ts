import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { OutOfTime, within } from "./time-limits.js";

test("a time limit fires after a garbage collection", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");

  const reason = await within(100, new AbortController().signal, async ({ signal }) => {
    const aborted = once(signal, "abort");
    await setImmediate();
    collect();
    await aborted;
    return signal.reason;
  });

  expect(reason).toBeInstanceOf(OutOfTime);
});
