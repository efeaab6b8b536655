import { invalidField } from "@postroom/shared/refusal";
import { requireKnown } from "./arguments.js";

/** The contents of PEM files, not their paths. */
export interface TlsOptions {
  /** The authority that signed the server's certificate. The default is Node's list of public ones. */
  readonly ca?: string | Uint8Array;
  /** This client's certificate and key, for mutual TLS. */
  readonly cert?: string | Uint8Array;
  readonly key?: string | Uint8Array;
}

/**
 * A client tunnels through the http:// proxy in grpc_proxy, https_proxy or http_proxy, whichever is set first. It dials
 * loopback directly, and so too what no_grpc_proxy, no_proxy or NO_PROXY lists: `*`, a domain with its subdomains, an IP
 * address or a subnet, where a host may be followed by one port.
 */
export interface ClientOptions {
  /** `host:port`. Several replicas, as an array or with commas between, are tried in that order, so vary it to spread the load. */
  readonly address: string | readonly string[];
  /** A bearer token from `postroom token new`. */
  readonly token?: string;
  readonly tls?: boolean | TlsOptions;
  /** The deadline of a call or a page that names none, retries included. Streams have none. Default 60,000. */
  readonly timeoutMs?: number;
  /**
   * How often the server is pinged, and how long it has to answer or to connect. So a frozen one is noticed within
   * twice this. Default 5,000.
   */
  readonly keepaliveMs?: number;
  /** If false, calls fail without waiting until some replica has answered once. Default true. */
  readonly waitForServer?: boolean;
  /** Hears of each failure that the client is about to retry. Its pauses double from 25 ms to 1 s. */
  readonly onRetry?: (error: Error) => void;
}

export interface CallOptions {
  /** Ends the call, which throws the signal's reason. */
  readonly signal?: AbortSignal;
  /** The time for the whole call, retries included. `Infinity` sets no deadline. */
  readonly timeoutMs?: number;
}

export function timeoutOf(value: unknown, fallbackMs: number): number {
  if (value === undefined) return fallbackMs;
  if (typeof value === "number" && value >= 0) return Math.ceil(value);
  throw invalidField("timeoutMs", "must be a number of milliseconds from 0 to Infinity");
}

export function checkCallOptions(options: CallOptions): void {
  requireKnown("options", options, ["signal", "timeoutMs"]);
  if (options.signal !== undefined && !(options.signal instanceof AbortSignal)) {
    throw invalidField("signal", "must be an AbortSignal");
  }
}
