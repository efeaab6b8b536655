import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Address } from "@postroom/shared/conf/values";
import { StartupError } from "@postroom/shared/startup-error";
import { causeOf } from "@postroom/shared/system-error";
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

/** Serves GET /metrics. */
export async function serveMetrics(registry: Registry, { host, port }: Address): Promise<Server> {
  collectDefaultMetrics({ register: registry });
  const server = createServer(async (request, response) => {
    if (request.url?.split("?")[0] !== "/metrics") response.writeHead(404).end("see /metrics\n");
    else response.writeHead(200, { "content-type": registry.contentType }).end(await registry.metrics());
  });
  try {
    await once(server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
  } catch (error) {
    throw new StartupError(`cannot use metrics_listen ${host}:${port}: ${causeOf(error)}`);
  }
  const sampling = watchEventLoop(registry);
  return server.once("close", () => clearInterval(sampling));
}
