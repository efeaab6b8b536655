import { LATENCY_BUCKETS } from "@postroom/server/metrics";
import { exponentialBuckets, Histogram, type Registry } from "prom-client";

/** Records one flush that began at `startedMs` on the performance clock. */
export type ObserveFlush = (startedMs: number, messages: number) => void;

export function flushMetrics(registry: Registry): ObserveFlush {
  const seconds = new Histogram({
    name: "postroom_chat_flush_seconds",
    help: "How long a write took to become durable.",
    buckets: LATENCY_BUCKETS,
    registers: [registry],
  });
  const size = new Histogram({
    name: "postroom_chat_flush_messages",
    help: "Messages that shared one flush.",
    buckets: exponentialBuckets(1, 4, 7),
    registers: [registry],
  });
  return (startedMs, messages) => {
    seconds.observe((performance.now() - startedMs) / 1000);
    size.observe(messages);
  };
}
