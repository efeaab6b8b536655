import type { DescMethod } from "@bufbuild/protobuf";
import type { status } from "@grpc/grpc-js";
import type { Refusal } from "@postroom/shared/refusal";
import { Counter, type Registry } from "prom-client";
import { sampledGauge } from "../metrics.js";
import type { Host } from "../service.js";
import { CallTallies } from "./call-tallies.js";
import type { Capacity } from "./capacity.js";

const REFUSALS = "postroom_refusals_total";

/** Counts a refusal that a handler sends inside a stream instead of throwing it. */
export function countRefusal(metrics: Registry, { reason }: Refusal): void {
  (metrics.getSingleMetric(REFUSALS) as Counter | undefined)?.inc({ reason });
}

export class CallMetrics {
  readonly #registry: Registry;
  readonly #tallies: CallTallies;

  constructor({ metrics, health }: Host, { unread, arriving, working }: Capacity, openStreams: () => number) {
    const registers = [metrics];
    this.#registry = metrics;
    this.#tallies = new CallTallies(metrics);
    new Counter({ name: REFUSALS, help: "Refusals, in streams too.", labelNames: ["reason"], registers });
    sampledGauge(metrics, "postroom_open_streams", "Use of streams_max.", openStreams);
    sampledGauge(metrics, "postroom_send_bytes", "Use of send_bytes_max.", () => unread.pool.usedBytes);
    sampledGauge(
      metrics,
      "postroom_receive_bytes",
      "Use of receive_bytes_max.",
      () => arriving.pool.usedBytes,
    );
    sampledGauge(metrics, "postroom_working_bytes", "Use of working_bytes_max.", () => working.usedBytes);
    sampledGauge(metrics, "postroom_serving", "1 while health says SERVING.", () =>
      Number(health.state === "serving"),
    );
  }

  ended({ name: rpc }: DescMethod, code: status, elapsedMs: number): void {
    this.#tallies.add(rpc, code, elapsedMs / 1000);
  }

  refused(refusal: Refusal): void {
    countRefusal(this.#registry, refusal);
  }
}
