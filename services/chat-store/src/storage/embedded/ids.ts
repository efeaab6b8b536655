import { randomBytes } from "node:crypto";

export const ID_CHARS = 12;

/** The id of a table or a pack. */
export function newId(): string {
  return randomBytes((ID_CHARS * 3) / 4).toString("base64url");
}
