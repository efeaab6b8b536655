import { randomBytes } from "node:crypto";

export const ID_CHARS = 12;
const COUNTED_CHARS = 3;
const IDS_PER_STEM = 36 ** COUNTED_CHARS;

let stem = "";
let given = 0;

/**
 * The id of a table or a pack: a random stem and a count. Tables that were made together lie together in LMDB, so a
 * checkpoint of many small rooms rewrites few pages.
 */
export function newId(): string {
  const count = given++ % IDS_PER_STEM;
  if (count === 0)
    stem = randomBytes(ID_CHARS)
      .toString("base64url")
      .slice(0, ID_CHARS - COUNTED_CHARS);
  return stem + count.toString(36).padStart(COUNTED_CHARS, "0");
}
