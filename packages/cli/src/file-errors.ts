import { causeOf, isSystemError } from "@postroom/shared/system-error";

/** Turns a system error into one that says what could not be done, such as "read a.txt", and why. */
export function cannot(action: string, error: unknown): unknown {
  return isSystemError(error) ? new Error(`cannot ${action}: ${causeOf(error)}`, { cause: error }) : error;
}
