import { status } from "@grpc/grpc-js";
import type { Reason as WireReason } from "@postroom/contracts/refusal";

export type Reason = Exclude<keyof typeof WireReason, "UNSPECIFIED">;

const STATUS_OF: Readonly<Record<Reason, status>> = {
  INVALID_FIELD: status.INVALID_ARGUMENT,
  KIND_OUT_OF_RANGE: status.INVALID_ARGUMENT,
  BODY_TOO_LARGE: status.INVALID_ARGUMENT,
  TEXT_TOO_LARGE: status.INVALID_ARGUMENT,
  ROOM_NOT_FOUND: status.NOT_FOUND,
  THREAD_NOT_FOUND: status.NOT_FOUND,
  ROOM_EXISTS: status.ALREADY_EXISTS,
  KEY_REUSED: status.ALREADY_EXISTS,
  CLAIM_HELD: status.ALREADY_EXISTS,
  SESSION_NOT_FOUND: status.NOT_FOUND,
  SESSION_EXISTS: status.ALREADY_EXISTS,
  GROUP_NOT_FOUND: status.NOT_FOUND,
  GROUP_EXISTS: status.ALREADY_EXISTS,
  ROOM_CLOSED: status.FAILED_PRECONDITION,
  ERASE_DISABLED: status.FAILED_PRECONDITION,
  ROOM_BYTES_CLIFF: status.RESOURCE_EXHAUSTED,
  ROOM_MSGS_CLIFF: status.RESOURCE_EXHAUSTED,
  LIMIT_REACHED: status.RESOURCE_EXHAUSTED,
  SEQ_OUT_OF_RANGE: status.OUT_OF_RANGE,
  HISTORY_CHANGED: status.FAILED_PRECONDITION,
  CHAT_RETRY: status.ABORTED,
  STORE_CORRUPT: status.DATA_LOSS,
  STORE_UNAVAILABLE: status.UNAVAILABLE,
  UNAUTHENTICATED: status.UNAUTHENTICATED,
  FORBIDDEN: status.PERMISSION_DENIED,
  NOT_A_MEMBER: status.PERMISSION_DENIED,
  TASK_NOT_READY: status.FAILED_PRECONDITION,
  CONF_ROW_MISSING: status.FAILED_PRECONDITION,
  CONF_ROW_INVALID: status.FAILED_PRECONDITION,
  OUTCOME_UNKNOWN: status.UNAVAILABLE,
};

/** A call that was turned down. Nothing was written, unless the reason is OUTCOME_UNKNOWN. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly reason: Reason;
  /** The gRPC status code. */
  readonly code: status;
  /** The message without its leading reason. */
  readonly detail: string;
  readonly metadata: Readonly<Record<string, string>>;

  constructor(reason: Reason, detail: string, metadata: Record<string, string | number | bigint> = {}) {
    super(`${reason}: ${detail}`);
    this.reason = reason;
    this.code = STATUS_OF[reason] ?? status.UNKNOWN;
    this.detail = detail;
    this.metadata = Object.fromEntries(Object.entries(metadata).map(([key, value]) => [key, String(value)]));
  }
}

export function isRefusal(thrown: unknown, ...reasons: Reason[]): thrown is Refusal {
  return thrown instanceof Refusal && reasons.includes(thrown.reason);
}

/** For a promise's `catch`: turns these refusals into undefined, and throws anything else. */
export function ignoring(...reasons: Reason[]): (thrown: unknown) => undefined {
  return (thrown) => {
    if (!isRefusal(thrown, ...reasons)) throw thrown;
  };
}

export function invalidField(field: string, problem: string): Refusal {
  return new Refusal("INVALID_FIELD", `${field} ${problem}`, { field });
}

export function limitReached(row: string, limit: number, problem: string): Refusal {
  return new Refusal("LIMIT_REACHED", `${problem}; ${row} is ${limit}`, { row, limit });
}
