import type { Claim } from "../board/types.js";

/** What is claimed. */
export type Subject = Pick<Claim, "project" | "name" | "files">;

/** Empty for a claim that was given no name, which the board names after its files. */
export function givenName({ name, files }: Subject): string {
  return files.length > 0 && (name === files[0] || name.startsWith(`${files[0]}, `)) ? "" : name;
}
