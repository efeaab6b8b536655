import type { DescMessage, DescMethod, DescService } from "@bufbuild/protobuf";
import type { Decoded, Encodable } from "@postroom/contracts/codec";
import type { Grant, Level } from "../access/grant.js";
import type { Lane } from "./fair-queue.js";
import type { Frame } from "./frame.js";

/** A response as fields, or already encoded. */
export type Reply<Out extends DescMessage> = Encodable<Out> | Frame;

/** A stream's next step. It may be dropped and built again, so only `advance` may move the stream on. */
export interface Draft<Out extends DescMessage = DescMessage> {
  /** Absent if this step has nothing to send. */
  readonly reply?: Reply<Out> | undefined;
  advance?(): void;
}

/** The reply should end at `bytesMax`, though it always holds one item. */
export type BuildDraft<Out extends DescMessage> = (
  bytesMax: number,
) => Draft<Out> | undefined | Promise<Draft<Out> | undefined>;

export interface Call<Out extends DescMessage = DescMessage> {
  /** Aborts on cancel, deadline, shutdown or a revoked token, and when the call ends. */
  readonly signal: AbortSignal;
  readonly grant: Grant;
  /**
   * Sends a small response without waiting for memory, and resolves once the caller's flow control has
   * taken it. Like all that follow, it throws if `signal` has aborted.
   */
  send(reply: Reply<Out>): Promise<void>;
  /** Builds a unary answer that can be large, within the bounds on memory. `build` may run twice. */
  page(build: () => Reply<Out> | Promise<Reply<Out>>): Promise<Frame>;
  /** Builds a stream's next frame within those bounds, at a size that suits its reader, and sends it. */
  sendNext(lane: Lane, build: BuildDraft<Out>, group?: string): Promise<void>;
  /** Waits until an answer of this size could be sent. For answers that cannot be built twice. */
  roomToSend(bytes: number): Promise<void>;
  /** Waits for this call's turn at the main thread. Ask before each short step of a long job. */
  turn(lane: Lane, group?: string): Promise<void>;
  /** Waits for a share of working_bytes_max. It lasts until the result is called or the handler returns. */
  hold(bytes: number): Promise<() => void>;
  /** How long the caller has left a ping unanswered. Asking sends the next ping, so ask at intervals. */
  silentMs(): number;
  /** Ends the call with an error from work that the handler is not awaiting. */
  fail(error: Error): void;
}

/** Who may make a call. Both parts are checked before the handler sees a request. */
export interface Access<Request> {
  readonly level: Level;
  /**
   * The room or session that a request is about. A call that spans several says "handler", and checks
   * each against `call.grant` itself.
   */
  readonly scope: ((request: Request) => string) | "handler";
}

type Handle<Kind, Request, Out extends DescMessage> = Kind extends "unary"
  ? (request: Request, call: Call<Out>) => Reply<Out> | Promise<Reply<Out>>
  : Kind extends "server_streaming"
    ? (request: Request, call: Call<Out>) => Promise<void>
    : Kind extends "client_streaming"
      ? (requests: AsyncIterable<Request>, call: Call<Out>) => Promise<Reply<Out>>
      : (requests: AsyncIterable<Request>, call: Call<Out>) => Promise<void>;

export interface Handler<Method extends Pick<DescMethod, "methodKind" | "input" | "output">> {
  readonly access: Access<Decoded<Method["input"]>>;
  /** The handler only reads, and all of it runs as the `build` of `Call.page`. */
  readonly paged?: true;
  /** A unary call that may wait long. Like a stream, it counts in streams_max and is stopped at shutdown. */
  readonly waits?: true;
  /** Sees a request before it is decoded, to refuse one that would then take too much memory. */
  screen?(request: Buffer): void;
  readonly handle: Handle<Method["methodKind"], Decoded<Method["input"]>, Method["output"]>;
}

/**
 * Stands for the handler of a stream that carries unary calls: a list of `calls`, each with a `request` whose
 * cases are named after the RPCs. Each call is checked against its own RPC's access rule.
 */
export const CARRIES_CALLS = Symbol("carries calls");

/** A handler for every RPC, so that none can be served without an access rule. */
export type Handlers<Service extends DescService> = {
  readonly [Name in keyof Service["method"]]: Handler<Service["method"][Name]> | typeof CARRIES_CALLS;
};

/** A handler with its types erased, as the dispatcher holds it. */
export interface Route {
  readonly method: DescMethod;
  readonly access: Access<unknown>;
  readonly paged?: true;
  readonly waits?: true;
  screen?(request: Buffer): void;
  handle(input: unknown, call: Call): unknown;
}

/** A stream that carries unary calls. */
export interface Carrier {
  readonly method: DescMethod;
  /** By the name of their case. `field` is its number, in both calls and answers. */
  readonly carried: ReadonlyMap<string, { readonly route: Route; readonly field: number }>;
}

export function routesOf<Service extends DescService>(
  service: Service,
  handlers: Handlers<Service>,
): Array<Route | Carrier> {
  const routeOf = (method: DescMethod): Route =>
    ({ ...(handlers[method.localName] as object), method }) as Route;
  const carrierOf = (method: DescMethod): Carrier => {
    const cases = method.input.field.calls?.message?.oneofs[0]?.fields ?? [];
    const carried = cases.map(
      ({ localName, number }) =>
        [localName, { route: routeOf(service.method[localName] as DescMethod), field: number }] as const,
    );
    return { method, carried: new Map(carried) };
  };
  return service.methods.map((method) =>
    handlers[method.localName] === CARRIES_CALLS ? carrierOf(method) : routeOf(method),
  );
}
