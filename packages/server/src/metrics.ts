import { collectDefaultMetrics, Gauge, Histogram, type Registry } from "prom-client";

export const LATENCY_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];

/** A gauge that is read when it is scraped, and so costs the hot path nothing. */
export function sampledGauge(registry: Registry, name: string, help: string, sample: () => number): void {
  new Gauge({
    name,
    help,
    registers: [registry],
    collect(): void {
      this.set(sample());
    },
  });
}

const DELAY_SAMPLE_MS = 10;

/** Measures how late a timer fires, which is how long any call would have waited for the main thread. */
function watchEventLoop(registry: Registry): NodeJS.Timeout {
  const delays = new Histogram({
    name: "postroom_event_loop_delay_seconds",
    help: `How late the event loop ran a timer, sampled every ${DELAY_SAMPLE_MS} ms.`,
    buckets: LATENCY_BUCKETS,
    registers: [registry],
  });
  let longestSeconds = 0;
  sampledGauge(
    registry,
    "postroom_event_loop_delay_max_seconds",
    "The longest delay of the event loop since the last scrape.",
    () => {
      const longest = longestSeconds;
      longestSeconds = 0;
      return longest;
    },
  );
  let lastMs = performance.now();
  return setInterval(() => {
    const nowMs = performance.now();
    const seconds = Math.max(0, nowMs - lastMs - DELAY_SAMPLE_MS) / 1000;
    lastMs = nowMs;
    delays.observe(seconds);
    longestSeconds = Math.max(longestSeconds, seconds);
  }, DELAY_SAMPLE_MS).unref();
}

/** Adds the metrics of the process itself, which are sampled until the result is cleared. */
export function collectProcessMetrics(registry: Registry): NodeJS.Timeout {
  collectDefaultMetrics({ register: registry });
  return watchEventLoop(registry);
}
