import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";

/** The error codes of JetStream that a caller acts on. */
export const API_CODE = {
  noMessage: 10037,
  noJetStream: 10039,
  noStream: 10059,
  subjectsOverlap: 10065,
  maxBytesRequired: 10113,
  maxBytesTooHigh: 10122,
} as const;

/**
 * Why a request failed: one of these words, or else JetStream's own code.
 *
 * - `unsent`: there was no connection, or the broker denied the subject. It had no effect.
 * - `unheard`: nothing listens to the subject, as when a stream has no leader. It had no effect.
 * - `unanswered`, `disconnected`: time ran out, or the connection broke. It may have had its effect.
 * - `conflict`: a compare-and-set did not find what it expected.
 * - `streamFull`: the stream is at its max_bytes.
 * - `storageFull`: the broker or the account has no room for the message, or for another stream.
 */
export type Failure =
  "unsent" | "unheard" | "unanswered" | "disconnected" | "conflict" | "streamFull" | "storageFull" | number;

/** Every failure of a broker, or of the way to it. Its message never holds a payload. */
export class BrokerError extends Refusal {
  readonly failure: Failure;

  constructor(problem: string, failure: Failure) {
    super("STORE_UNAVAILABLE", problem);
    this.failure = failure;
  }
}

export function failedWith(error: unknown, ...failures: Failure[]): error is BrokerError {
  return error instanceof BrokerError && failures.includes(error.failure);
}

/** An error as JetStream sends it. */
export interface ApiError {
  readonly err_code: number;
  readonly description: string;
}

/** A wrong last message id or seq, and the three ways of reporting a rival's write that is under way. */
const CONFLICT_CODES = [10070, 10071, 10158, 10164, 10201];
/** The account's storage, the broker's, the account's count of streams, and the room to reserve for one. */
const STORAGE_FULL_CODES = [10002, 10023, 10027, 10047];

export function fromApiError(error: ApiError): BrokerError {
  return new BrokerError(`the broker failed a request: ${error.description}`, failureOf(error));
}

function failureOf({ err_code: code, description }: ApiError): Failure {
  if (CONFLICT_CODES.includes(code)) return "conflict";
  // The codes that come with these two texts have other causes too.
  if (description.includes("maximum bytes exceeded")) return "streamFull";
  return STORAGE_FULL_CODES.includes(code) || description.includes("insufficient storage")
    ? "storageFull"
    : code;
}

/** What went wrong, as part of a longer message. */
export function problemOf(error: unknown): string {
  return error instanceof Refusal ? error.detail : messageOf(error);
}
