import { status } from "@grpc/grpc-js";
import { Counter, Histogram, Registry } from "prom-client";
import { expect, test } from "vitest";
import { LATENCY_BUCKETS } from "../metrics.js";
import { CallTallies } from "./call-tallies.js";

test("a scrape reads as it would from prom-client's own counter and histogram", async () => {
  const [ours, theirs] = [new Registry(), new Registry()];
  const tallies = new CallTallies(ours);
  const [counted, timed] = (await ours.getMetricsAsJSON()).map(({ name, help }) => ({
    name,
    help,
    registers: [theirs],
  }));
  const counter = new Counter({ ...counted, labelNames: ["rpc", "code"] });
  const histogram = new Histogram({ ...timed, labelNames: ["rpc"], buckets: LATENCY_BUCKETS });

  for (const [rpc, code, seconds] of [
    ["Ack", "OK", 0],
    ["Ack", "OK", 0.001],
    ["Ack", "NOT_FOUND", 0.3],
    ["Fetch", "OK", 60],
  ]) {
    tallies.add(rpc, status[code], seconds);
    counter.inc({ rpc, code });
    histogram.observe({ rpc }, seconds);
  }

  expect(await ours.metrics()).toBe(await theirs.metrics());
});
