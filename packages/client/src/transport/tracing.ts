// Spans hold no names and no error messages, since either can name a room or a person.

import type { DescMethod } from "@bufbuild/protobuf";
import { type Metadata, status } from "@grpc/grpc-js";
import { context, propagation, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { Refusal } from "@postroom/shared/refusal";
import { CallError } from "../errors.js";

/** Asked at each call, since a program may register its SDK after it has imported the client. */
function isTracing(): boolean {
  return propagation.fields().includes("traceparent");
}

/** The client's span of one call, as a child of the caller's active span. */
export class CallSpan {
  /** What the server needs to continue the trace. Baggage is left out, since it may hold anything. */
  readonly context: { readonly traceparent: string; readonly tracestate: string };
  readonly #span: Span;

  /** A stream that many calls share belongs to no one trace, and gets no span. */
  static start(method: DescMethod): CallSpan | undefined {
    return isTracing() && method.methodKind !== "bidi_streaming" ? new CallSpan(method) : undefined;
  }

  private constructor({ parent: { typeName }, name }: DescMethod) {
    const attributes = { "rpc.system": "grpc", "rpc.service": typeName, "rpc.method": name };
    const tracer = trace.getTracer("postroom");
    this.#span = tracer.startSpan(`${typeName}/${name}`, { kind: SpanKind.CLIENT, attributes });
    const fields: Record<string, string> = {};
    propagation.inject(trace.setSpan(context.active(), this.#span), fields);
    this.context = { traceparent: fields.traceparent ?? "", tracestate: fields.tracestate ?? "" };
  }

  addTo(metadata: Metadata): void {
    for (const [name, value] of Object.entries(this.context)) if (value) metadata.set(name, value);
  }

  /** Any error but the client's own is the reason with which the caller gave up, and so no failure. */
  end(error?: unknown): void {
    const given = error === undefined ? status.OK : status.CANCELLED;
    const code = error instanceof Refusal || error instanceof CallError ? error.code : given;
    this.#span.setAttribute("rpc.grpc.status_code", code);
    if (error instanceof Refusal) this.#span.setAttribute("postroom.refusal", error.reason);
    if (code !== status.OK && code !== status.CANCELLED) this.#span.setStatus({ code: SpanStatusCode.ERROR });
    this.#span.end();
  }

  /** Ends the span when `answer` settles, and gives the same outcome. */
  async endWith<Answer>(answer: Promise<Answer>): Promise<Answer> {
    await answer.then(
      () => this.end(),
      (error: unknown) => this.end(error),
    );
    return answer;
  }
}

/** Keeps `callback` in the present trace, although a shared stream will call it from another. */
export function inThisTrace<Callback>(callback: Callback): Callback {
  return isTracing() ? context.bind(context.active(), callback) : callback;
}
