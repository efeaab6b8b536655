// Spans hold no names and no error messages, since either can name a room or a person.

import type { DescMethod } from "@bufbuild/protobuf";
import { Metadata, status } from "@grpc/grpc-js";
import {
  context,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { Refusal } from "@postroom/shared/refusal";
import { CallEnded } from "./rpc/wire-call.js";

/** An SDK is registered before the service loads. Without one, nothing here reaches the API again. */
const TRACING = propagation.fields().includes("traceparent");
/** By OpenTelemetry's conventions, the other codes are the caller's fault. */
const FAULTS = [status.DEADLINE_EXCEEDED, status.INTERNAL, status.UNAVAILABLE, status.DATA_LOSS];

const tracer = trace.getTracer("postroom");
const spansByCommand = new WeakMap<object, Span>();

/** The server's span of one call, whether it came alone or inside a stream that many calls share. */
export class CallSpan {
  readonly #span: Span;

  /** `parent` holds the caller's W3C fields. A shared stream belongs to no one trace, and gets no span. */
  static start(method: DescMethod, parent: Metadata | object | undefined): CallSpan | undefined {
    if (!TRACING || method.methodKind === "bidi_streaming") return undefined;
    return new CallSpan(method, parent instanceof Metadata ? parent.getMap() : parent);
  }

  private constructor({ parent: { typeName }, name }: DescMethod, parent: object | undefined) {
    const attributes = { "rpc.system": "grpc", "rpc.service": typeName, "rpc.method": name };
    const caller = propagation.extract(ROOT_CONTEXT, parent);
    this.#span = tracer.startSpan(`${typeName}/${name}`, { kind: SpanKind.SERVER, attributes }, caller);
  }

  /** Makes this the active span of `work`, and of all that it awaits. */
  run<Result>(work: () => Result): Result {
    return context.with(trace.setSpan(ROOT_CONTEXT, this.#span), work);
  }

  /** As `noteCaller`, where this span is not the active one. */
  awaits(command: object): void {
    spansByCommand.set(command, this.#span);
  }

  /** `outcome` is the call's answer or its error. */
  end(outcome: unknown, code = codeOf(outcome)): void {
    this.#span.setAttribute("rpc.grpc.status_code", code);
    if (outcome instanceof Refusal) this.#span.setAttribute("postroom.refusal", outcome.reason);
    if (FAULTS.includes(code)) this.#span.setStatus({ code: SpanStatusCode.ERROR });
    this.#span.end();
  }
}

/** Remembers that the present call waits for `command`, for `traceShared`. */
export function noteCaller(command: object): void {
  const span = TRACING && trace.getActiveSpan();
  if (span) spansByCommand.set(command, span);
}

/** Runs work that serves many commands at once, such as a flush. Each of their calls gets a child span for it. */
export function traceShared<Result>(
  name: string,
  commands: () => readonly object[],
  work: () => Promise<Result>,
): Promise<Result> {
  if (!TRACING) return work();
  const served = [...new Set(commands())];
  const parents = served.map((command) => spansByCommand.get(command));
  return withChildren(name, parents, { "postroom.batch.size": served.length }, work);
}

/** Runs a step of the present call in a child span. */
export function traceStep<Result>(
  name: string,
  work: () => Result | Promise<Result>,
): Result | Promise<Result> {
  return TRACING ? withChildren(name, [trace.getActiveSpan()], {}, work) : work();
}

async function withChildren<Result>(
  name: string,
  parents: ReadonlyArray<Span | undefined>,
  attributes: Record<string, number>,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  // Background work inherits the span of the call that first woke it, which has ended and no longer records.
  const children = [...new Set(parents)].flatMap((parent) =>
    parent?.isRecording() ? tracer.startSpan(name, { attributes }, trace.setSpan(ROOT_CONTEXT, parent)) : [],
  );
  try {
    return await work();
  } catch (error) {
    if (FAULTS.includes(codeOf(error)))
      for (const child of children) child.setStatus({ code: SpanStatusCode.ERROR });
    throw error;
  } finally {
    for (const child of children) child.end();
  }
}

function codeOf(outcome: unknown): status {
  if (outcome instanceof Refusal || outcome instanceof CallEnded) return outcome.code;
  return outcome instanceof Error ? status.INTERNAL : status.OK;
}
