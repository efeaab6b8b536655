import { randomBytes } from "node:crypto";

export const ID_BYTES = 8;

/** The id of a group, a worker or a replica. */
export function newId(): string {
  return randomBytes(ID_BYTES).toString("hex");
}
