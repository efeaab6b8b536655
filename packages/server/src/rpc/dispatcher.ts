import { once } from "node:events";
import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { type ServerInterceptingCallInterface, type StatusObject, status } from "@grpc/grpc-js";
import { decode, encode } from "@postroom/contracts/codec";
import { invalidField, limitReached, Refusal } from "@postroom/shared/refusal";
import { refusalToStatus } from "@postroom/shared/refusal-wire";
import { messageOf } from "@postroom/shared/text";
import type { Gatekeeper } from "../access/gatekeeper.js";
import type { Grant } from "../access/grant.js";
import type { ServerConf } from "../rows.js";
import type { Host } from "../service.js";
import { CallSpan } from "../tracing.js";
import { CallMetrics } from "./call-metrics.js";
import { CallStream, type CallsFrame, type ServeCarried, screenCalls } from "./call-stream.js";
import { Capacity } from "./capacity.js";
import { Frame } from "./frame.js";
import type { Carrier, Reply, Route } from "./handlers.js";
import { PacedCall } from "./paced-call.js";
import type { Turns } from "./turns.js";
import { CallEnded, WireCall } from "./wire-call.js";

type Outcome = Pick<StatusObject, "code" | "details">;

const OK: Outcome = { code: status.OK, details: "OK" };
const SHUTTING_DOWN = new CallEnded(status.UNAVAILABLE, "the server is shutting down");
const TOKEN_CHANGED = new CallEnded(status.UNAVAILABLE, "the token's rights have changed; call again");

/** Takes each call through admission, access, its handler, and the status that ends it. */
export class Dispatcher {
  readonly #conf: ServerConf;
  readonly #host: Host;
  readonly #gatekeeper: Gatekeeper;
  readonly #capacity: Capacity;
  readonly #metrics: CallMetrics;
  readonly #open = { calls_max: new Map<WireCall, Grant>(), streams_max: new Map<WireCall, Grant>() };
  readonly #events = new EventTarget();
  /** The calls in progress inside streams. They count toward calls_max. */
  #carriedCount = 0;
  #draining = false;

  constructor(conf: ServerConf, host: Host, gatekeeper: Gatekeeper) {
    this.#conf = conf;
    this.#host = host;
    this.#gatekeeper = gatekeeper;
    this.#capacity = new Capacity(conf);
    this.#metrics = new CallMetrics(host, this.#capacity, () => this.#open.streams_max.size);
  }

  get turns(): Turns {
    return this.#capacity.turns;
  }

  async serve(served: Route | Carrier, transport: ServerInterceptingCallInterface): Promise<void> {
    const startedMs = performance.now();
    const wire = new WireCall(transport, this.#capacity, this.#conf);
    const route = "carried" in served ? this.#routeOfCarrier(served, wire) : served;
    const row = route.method.methodKind === "unary" && !route.waits ? "calls_max" : "streams_max";
    const open = this.#open[row];
    const span = CallSpan.start(route.method, wire.metadata);
    let outcome = OK;
    let thrown: unknown;
    try {
      if (this.#draining) throw SHUTTING_DOWN;
      const grant = this.#gatekeeper.admit(wire.metadata);
      grant.requireLevel(route.access.level);
      this.#requirePlace(row);
      open.set(wire, grant);
      const call = new PacedCall(wire, route.method.output, grant, this.#capacity, this.#conf);
      await (span ? span.run(() => run(route, wire, call)) : run(route, wire, call));
    } catch (error) {
      thrown = error;
      outcome = this.#outcomeOf(error, route.method, wire.signal);
    }
    wire.finish(outcome);
    open.delete(wire);
    span?.end(thrown, outcome.code);
    this.#metrics.ended(route.method, outcome.code, performance.now() - startedMs);
    if (this.#draining && this.#idle()) this.#events.dispatchEvent(new Event("idle"));
  }

  /** Ends the streams whose token is gone, or no longer grants what it did. */
  recheckTokens(): void {
    for (const [wire, grant] of this.#open.streams_max) {
      try {
        if (this.#gatekeeper.admit(wire.metadata) !== grant) wire.stop(TOKEN_CHANGED);
      } catch (refusal) {
        wire.stop(refusal as Refusal);
      }
    }
  }

  /** Turns new calls away, stops the streams, and resolves once every handler has returned. */
  async drain(): Promise<void> {
    this.#draining = true;
    for (const wire of this.#open.streams_max.keys()) wire.stop(SHUTTING_DOWN);
    if (!this.#idle()) await once(this.#events, "idle");
  }

  #requirePlace(row: "calls_max" | "streams_max"): void {
    const taken = this.#open[row].size + (row === "calls_max" ? this.#carriedCount : 0);
    if (taken >= this.#conf[row]) throw limitReached(row, this.#conf[row], "too many are open at once");
  }

  #routeOfCarrier({ method, carried }: Carrier, wire: WireCall): Route {
    return {
      method,
      access: { level: "look", scope: "handler" },
      screen: screenCalls,
      handle: (frames, call) => {
        const serve: ServeCarried = (route, request) => this.#serveCarried(route, request, wire, call.grant);
        return new CallStream(carried, call, serve).run(frames as AsyncIterable<CallsFrame>);
      },
    };
  }

  async #serveCarried(route: Route, request: unknown, wire: WireCall, grant: Grant): Promise<Uint8Array> {
    const startedMs = performance.now();
    const { method, access } = route;
    const call = new PacedCall(wire, method.output, grant, this.#capacity, this.#conf);
    let code = status.OK;
    let placed = false;
    try {
      grant.requireLevel(access.level);
      call.group = access.scope === "handler" ? method.name : access.scope(request);
      if (access.scope !== "handler") grant.requireName(call.group);
      this.#requirePlace("calls_max");
      placed = true;
      this.#carriedCount++;
      const reply = (await handle(route, request, call)) as Reply<DescMessage>;
      return reply instanceof Frame ? reply.message : encode(method.output, reply);
    } catch (error) {
      if (error instanceof Refusal) this.#metrics.refused(error);
      code = error instanceof Refusal || error instanceof CallEnded ? error.code : status.INTERNAL;
      throw error;
    } finally {
      if (placed) this.#carriedCount--;
      call.close();
      this.#metrics.ended(method, code, performance.now() - startedMs);
    }
  }

  #idle(): boolean {
    return this.#open.calls_max.size + this.#open.streams_max.size === 0;
  }

  #outcomeOf(thrown: unknown, method: DescMethod, signal: AbortSignal): Outcome {
    const aborted = signal.aborted && thrown instanceof Error && thrown.name === "AbortError";
    const error: unknown = aborted ? signal.reason : thrown;
    if (error instanceof CallEnded) return { code: error.code, details: error.message };
    if (error instanceof Refusal) {
      this.#metrics.refused(error);
      return refusalToStatus(error);
    }
    this.#host.log.error({ err: error, rpc: method.name }, "a call failed unexpectedly");
    return { code: status.INTERNAL, details: "internal error; the server's log has the cause" };
  }
}

async function run(route: Route, wire: WireCall, call: PacedCall): Promise<void> {
  const { method, access } = route;
  const single = method.methodKind === "unary" || method.methodKind === "server_streaming";
  const input = single
    ? accept(route, await onlyRequest(wire), call.grant)
    : requests(route, wire, call.grant);
  call.group = single && access.scope !== "handler" ? access.scope(input) : method.name;
  try {
    const reply = await handle(route, input, call);
    if (reply !== undefined) await call.send(reply as Reply<DescMessage>);
    // A handler may return because its call was stopped. That call must not end with OK.
    else wire.signal.throwIfAborted();
  } finally {
    call.close();
  }
}

function handle(route: Route, input: unknown, call: PacedCall): unknown {
  if (!route.paged) return route.handle(input, call);
  return call.page(async () => (await route.handle(input, call)) as Reply<DescMessage>);
}

async function onlyRequest(wire: WireCall): Promise<Buffer> {
  const request = await wire.read();
  if (!request || (await wire.read())) throw invalidField("request", "must be exactly one message");
  return request;
}

async function* requests(route: Route, wire: WireCall, grant: Grant): AsyncGenerator<unknown> {
  for (let bytes = await wire.read(); bytes; bytes = await wire.read()) yield accept(route, bytes, grant);
  // Such a handler acts on all the requests together, so it must not take a cancelled stream for a
  // complete one.
  if (route.method.methodKind === "client_streaming") await wire.confirmEnd();
}

function accept({ method, access, screen }: Route, bytes: Buffer, grant: Grant): unknown {
  let request: unknown;
  try {
    screen?.(bytes);
    request = decode(method.input, bytes);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw invalidField("request", `is not a valid ${method.input.name}: ${messageOf(error)}`);
  }
  if (access.scope !== "handler") grant.requireName(access.scope(request));
  return request;
}
