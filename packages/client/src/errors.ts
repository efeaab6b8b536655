import { type StatusObject, status } from "@grpc/grpc-js";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { refusalFromStatus } from "@postroom/shared/refusal-wire";
import { dialProblem, type Route } from "./transport/dial-problem.js";

/** A call that failed without a refusal from the server. If it was a write, it may have landed. */
export class CallError extends Error {
  override readonly name = "CallError";
  /** The gRPC status code: 1 after `close()`, 4 for a deadline, 14 for no connection. */
  readonly code: status;

  constructor(code: status, message: string, cause?: Error) {
    super(message, cause && { cause });
    this.code = code;
  }
}

/** A failure before the request left, so that nothing can have been written. */
export class Unreachable extends CallError {
  constructor(address: string, problem: string) {
    super(status.UNAVAILABLE, `cannot reach ${address}: ${problem}`);
  }
}

/** A connection or stream that broke under a call. */
class Interrupted extends CallError {}

export function clientClosed(): CallError {
  return new CallError(status.CANCELLED, "the client is closed");
}

export function deadlinePassed(timeoutMs: number, lastFailure: Error | undefined): CallError {
  const why = lastFailure ? `; the last failure was: ${lastFailure.message}` : "";
  return new CallError(status.DEADLINE_EXCEEDED, `not done within ${timeoutMs} ms${why}`, lastFailure);
}

export function interrupted(address: string, problem: string): CallError {
  return new Interrupted(status.UNAVAILABLE, `the call to ${address} was cut off: ${problem}`);
}

/** For a stream that the server ended with OK while the client still expected more. */
export function endedEarly(address: string): CallError {
  return interrupted(address, "the server ended the stream");
}

const NOT_CONNECTED =
  /^(?:No connection established\. Last error: (?:Error: )?|(?=Name resolution failed))(.*)/s;
const BROKEN_STREAM = /RST_STREAM|Write error/;
/** With no reason attached, RESOURCE_EXHAUSTED is the server resetting a stream that stalled. */
const TRANSIENT_CODES = [status.UNAVAILABLE, status.CANCELLED, status.RESOURCE_EXHAUSTED];

export function errorOfStatus(result: StatusObject, address: string, route: Route): Refusal | CallError {
  const { code, details } = result;
  const refusal = refusalFromStatus(result);
  if (refusal) return refusal;
  const [, problem] = NOT_CONNECTED.exec(details) ?? [];
  if (problem !== undefined) return new Unreachable(address, dialProblem(problem, route));
  if (TRANSIENT_CODES.includes(code) || BROKEN_STREAM.test(details)) return interrupted(address, details);
  const hint = code === status.UNIMPLEMENTED ? "; it may be another service" : "";
  return new CallError(code, `${address} answered ${status[code]}: ${details}${hint}`);
}

/** Limits on the server's load, as opposed to limits on the request. */
const LOAD_LIMITS = ["calls_max", "streams_max", "pending_bytes_max", "inbox_waits_max"];

/**
 * Whether the same call may succeed if it is made again: after a lost connection, STORE_UNAVAILABLE, OUTCOME_UNKNOWN,
 * a CHAT_RETRY caused by rival replicas, or a limit on the server's load. The client retries these by itself, except
 * in an export or import. A result then describes the retry, so `duplicate` can be true for the call that did the work.
 */
export function isRetryable(error: unknown): error is Error {
  if (!(error instanceof Refusal)) return error instanceof Unreachable || error instanceof Interrupted;
  if (error.reason === "LIMIT_REACHED") return LOAD_LIMITS.includes(error.metadata.row ?? "");
  // A CHAT_RETRY that names no conf row is a stale expectedHead, which no retry can mend.
  return error.code === status.UNAVAILABLE || (error.reason === "CHAT_RETRY" && "row" in error.metadata);
}

/** Whether the attempt that failed this way may still have been written. */
export function mayHaveLanded(error: unknown): boolean {
  return error instanceof Interrupted || isRefusal(error, "OUTCOME_UNKNOWN");
}
