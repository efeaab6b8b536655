import { status } from "@grpc/grpc-js";
import type { Metric, Registry } from "prom-client";
import { LATENCY_BUCKETS } from "../metrics.js";

const SECONDS = "postroom_call_seconds";
const BOUNDS = [...LATENCY_BUCKETS, Infinity];

interface Tally {
  readonly byCode: Map<status, number>;
  /** For each bound, the calls that took no longer than it, but longer than the one before. */
  readonly byBound: number[];
  seconds: number;
}

interface Sample {
  readonly metricName?: string;
  readonly labels: Record<string, string | number>;
  readonly value: number;
}

/** Counts ended calls in plain numbers, and labels them when scraped. prom-client would hash the labels of each call. */
export class CallTallies {
  readonly #byRpc = new Map<string, Tally>();

  constructor(registry: Registry) {
    const register = (type: string, name: string, help: string, samplesOf: typeof callSamples): void => {
      const values = (): Sample[] => [...this.#byRpc].flatMap(([rpc, tally]) => samplesOf(rpc, tally));
      // A registry asks no more of a metric than this, though its types name only its own classes.
      registry.registerMetric({
        name,
        get: () => ({ type, name, help, values: values() }),
      } as unknown as Metric);
    };
    register("counter", "postroom_calls_total", "Calls that have ended.", callSamples);
    register(
      "histogram",
      SECONDS,
      "How long calls took; for a stream, how long it was open.",
      secondsSamples,
    );
  }

  add(rpc: string, code: status, seconds: number): void {
    const tally = this.#byRpc.get(rpc) ?? this.#begin(rpc);
    let bound = 0;
    while (seconds > (BOUNDS[bound] as number)) bound++;
    tally.byCode.set(code, (tally.byCode.get(code) ?? 0) + 1);
    (tally.byBound[bound] as number)++;
    tally.seconds += seconds;
  }

  #begin(rpc: string): Tally {
    const tally = { byCode: new Map(), byBound: BOUNDS.map(() => 0), seconds: 0 };
    this.#byRpc.set(rpc, tally);
    return tally;
  }
}

function callSamples(rpc: string, { byCode }: Tally): Sample[] {
  return [...byCode].map(([code, value]) => ({ labels: { rpc, code: status[code] }, value }));
}

function secondsSamples(rpc: string, { byBound, seconds }: Tally): Sample[] {
  let count = 0;
  const buckets = byBound.map((calls, at) => {
    count += calls;
    return {
      metricName: `${SECONDS}_bucket`,
      labels: { le: LATENCY_BUCKETS[at] ?? "+Inf", rpc },
      value: count,
    };
  });
  return [
    ...buckets,
    { metricName: `${SECONDS}_sum`, labels: { rpc }, value: seconds },
    { metricName: `${SECONDS}_count`, labels: { rpc }, value: count },
  ];
}
