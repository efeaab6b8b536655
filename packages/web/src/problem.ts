import { CallError, type Reason, Refusal } from "@postroom/client";
import { ZodError } from "zod";
import type { Cause, Problem } from "./protocol/common.js";

const STATUS_OF: Readonly<Record<Problem["kind"], number>> = {
  refused: 400,
  token: 401,
  forbidden: 403,
  missing: 404,
  absent: 404,
  away: 503,
};

const KIND_OF: Readonly<Partial<Record<Reason, Problem["kind"]>>> = {
  UNAUTHENTICATED: "token",
  FORBIDDEN: "forbidden",
  ROOM_NOT_FOUND: "missing",
  THREAD_NOT_FOUND: "missing",
  SESSION_NOT_FOUND: "missing",
};

/** The refusals that may pass. */
const CAUSE_OF: Readonly<Partial<Record<Reason, Cause>>> = {
  STORE_UNAVAILABLE: "store",
  OUTCOME_UNKNOWN: "store",
  HISTORY_CHANGED: "changed",
  SEQ_OUT_OF_RANGE: "changed",
  LIMIT_REACHED: "limit",
};

/** A request that ends without its answer. */
export class Failure extends Error {
  readonly problem: Problem;
  /** The HTTP status. */
  readonly status: number;

  constructor(kind: Problem["kind"], message: string, status = STATUS_OF[kind], cause?: Cause) {
    super(message);
    this.problem = { kind, message, cause };
    this.status = status;
  }
}

export function away(cause: Cause | undefined, message: string, status?: number): Failure {
  return new Failure("away", message, status, cause);
}

/** Undefined for a fault of the page's server, whose details belong in its log and not in a browser. */
export function failureOf(thrown: unknown): Failure | undefined {
  if (thrown instanceof Failure) return thrown;
  if (thrown instanceof Refusal) {
    const cause = CAUSE_OF[thrown.reason];
    return cause
      ? away(cause, thrown.detail)
      : new Failure(KIND_OF[thrown.reason] ?? "refused", thrown.detail);
  }
  // A call that was retried until its deadline has the last refusal as its cause.
  if (thrown instanceof CallError)
    return away(thrown.cause instanceof Refusal ? CAUSE_OF[thrown.cause.reason] : undefined, thrown.message);
  if (!(thrown instanceof ZodError)) return undefined;
  const [issue] = thrown.issues;
  return new Failure("refused", `${issue?.path.join(".") || "the request"}: ${issue?.message}`);
}

export function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    throw new Failure("refused", "the request is not JSON");
  }
}
