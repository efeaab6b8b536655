import { isRefusal, Refusal } from "@postroom/shared/refusal";

/** For a call that has written something: STORE_UNAVAILABLE would say that it had not. */
export function afterLanding<Thrown>(error: Thrown, group: string): Thrown | Refusal {
  if (!isRefusal(error, "STORE_UNAVAILABLE")) return error;
  return new Refusal("OUTCOME_UNKNOWN", `the call may have changed the group: ${error.detail}`, { group });
}
