import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

export function corrupt(room: string, problem: string, seq?: number): Refusal {
  return new Refusal("STORE_CORRUPT", `in the room ${quote(room)}, ${problem}`, {
    room,
    ...(seq && { seq }),
  });
}

/** For a read that can be done without. */
export function unlessDamaged(error: unknown): undefined {
  if (isRefusal(error, "STORE_CORRUPT")) return undefined;
  throw error;
}
