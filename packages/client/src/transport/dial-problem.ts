import type { HttpProxy } from "./proxy.js";

/** How a replica is dialled. */
export interface Route {
  readonly proxy: HttpProxy | undefined;
  readonly tls: boolean;
}

/** grpc-js gives no reason when a proxy fails, nor when a socket closes during the handshake. */
const NO_REASON = /^(undefined|null|)$/;
const CLOSED = /^(Failed to connect|Socket closed|Connection closed before|Protocol error)|ECONNRESET|EPIPE/;

/** Puts into words why grpc-js could not connect. */
export function dialProblem(reported: string, { proxy, tls }: Route): string {
  const reason = reported.replace(/\.?\s*Resolution note:.*/s, "").trim();
  if (!proxy) return inWords(reason, tls);
  const problem = NO_REASON.test(reason) ? "it is not there, or it refused the tunnel" : inWords(reason, tls);
  return `through the proxy ${proxy.address}, which ${proxy.variable} names: ${problem}; hosts in no_proxy are dialled directly`;
}

function inWords(reason: string, tls: boolean): string {
  if (reason.includes("ECONNREFUSED")) return `nothing is listening there (${reason})`;
  if (/wrong version number|packet length too long/.test(reason)) {
    return "TLS is asked for, and the server does not speak it";
  }
  if (!NO_REASON.test(reason) && !CLOSED.test(reason)) return reason;
  const guess = tls
    ? "it may want a client certificate that it trusts"
    : "it may want TLS, or not speak gRPC";
  return `the server closed the connection before it was ready; ${guess}`;
}
