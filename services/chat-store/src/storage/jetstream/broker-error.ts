import { Refusal } from "@postroom/shared/refusal";

/** JetStream's own error codes. */
export const API_CODE = {
  leaderless: 10008,
  noMessage: 10037,
  noJetStream: 10039,
  noStream: 10059,
  subjectsTaken: 10065,
  wrongLastSeq: 10071,
  noCluster: 10074,
  rivalInFlight: 10164,
} as const;

/** JetStream's code, or "unheard" if nobody was listening, or "unanswered" if somebody may have been. */
export type Failure = number | "unheard" | "unanswered";

/** A request to the broker that did not succeed. */
export class BrokerError extends Refusal {
  readonly failure: Failure;

  constructor(problem: string, failure: Failure) {
    super("STORE_UNAVAILABLE", `the broker failed a request: ${problem}`);
    this.failure = failure;
  }
}

export function failedWith(error: unknown, ...failures: Failure[]): error is BrokerError {
  return error instanceof BrokerError && failures.includes(error.failure);
}
