import type { IncomingHttpHeaders } from "node:http2";
import type { Server } from "@grpc/grpc-js";
import { TIMER_MS_MAX } from "@postroom/shared/timer";

const HEADER = "grpc-timeout";
const UNIT_MS: Readonly<Record<string, number>> = {
  H: 3_600_000,
  M: 60_000,
  S: 1000,
  m: 1,
  u: 1e-3,
  n: 1e-6,
};
/** The protocol allows eight digits. Some clients send more, and grpc-js would read only the last eight. */
const AMOUNT_MAX = 99_999_999;

interface StreamHandling {
  _streamHandler(interceptors: unknown, stream: unknown, headers: IncomingHttpHeaders): void;
}

/**
 * Lets calls have deadlines of any length. grpc-js keeps a timeout in 32 bits, so one of 25 days or more
 * wraps round and ends the call early. It reads the header before any interceptor runs, so the header is
 * rewritten in a private method of the pinned version. Call this before the server listens.
 */
export function allowLongDeadlines(server: Server): void {
  const handling = server as unknown as StreamHandling;
  const handle = handling._streamHandler.bind(server);
  handling._streamHandler = (interceptors, stream, headers) => {
    if (HEADER in headers) fitTimeout(headers);
    handle(interceptors, stream, headers);
  };
}

/** A timeout that no timer can hold is left to the caller, which cancels the call when its time is up. */
function fitTimeout(headers: IncomingHttpHeaders): void {
  const [, amount, unit = ""] = /^(\d+)([HMSmun])$/.exec(String(headers[HEADER])) ?? [];
  if (!amount) return;
  const ms = Math.ceil(Number(amount) * (UNIT_MS[unit] ?? 1));
  const seconds = Math.ceil(ms / 1000);
  if (seconds * 1000 > TIMER_MS_MAX) delete headers[HEADER];
  else headers[HEADER] = ms > AMOUNT_MAX ? `${seconds}S` : `${ms}m`;
}
