import { context, propagation, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

/** Registers the SDK, which hands each span to `take` as it ends. Gives the function that takes the SDK away. */
export function recordSpans(take) {
  const onEnd = (span) =>
    take({
      label: `${SpanKind[span.kind]} ${span.name.split("/").at(-1)}`,
      id: span.spanContext().spanId,
      parentId: span.parentSpanContext?.spanId,
      traceState: span.spanContext().traceState?.serialize(),
      failed: span.status.code === SpanStatusCode.ERROR,
      attributes: span.attributes,
      rest: [span.name, span.status, span.events],
    });
  new NodeTracerProvider({ spanProcessors: [{ onStart() {}, onEnd }] }).register();
  return () => {
    for (const api of [context, propagation, trace]) api.disable();
  };
}
