import { createHash, randomBytes } from "node:crypto";
import { readLines } from "@postroom/shared/conf/lines";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf, printable, quote } from "@postroom/shared/text";
import { Grant, LEVELS } from "./grant.js";

export interface TokenEntry {
  readonly hash: Buffer;
  readonly grant: Grant;
}

/** Tokens are 256 random bits, so a fast unsalted hash is enough. */
export function hashToken(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

/** Makes a token, and the line of the tokens file that admits it. */
export function mintToken(
  name: string,
  level: string,
  prefixes: readonly string[],
): { token: string; line: string } {
  if (prefixes.includes("")) throw new StartupError("a prefix must not be empty");
  const token = `postroom_${randomBytes(32).toString("base64url")}`;
  const line = [name, level, hashToken(token).toString("hex"), prefixes.map(encodeURIComponent).join(",")];
  parseEntry(line);
  return { token, line: line.join("|") };
}

/** Reads lines of `name|level|sha256|prefix,prefix`, or throws a StartupError naming every bad one. */
export function readTokenFile(file: string): TokenEntry[] {
  const entries: TokenEntry[] = [];
  const problems: string[] = [];
  for (const { origin, text } of readLines(file)) {
    try {
      const entry = parseEntry(text.split("|").map((field) => field.trim()));
      if (entries.some(({ grant, hash }) => grant.name === entry.grant.name || hash.equals(entry.hash))) {
        throw new StartupError(`the name or the hash of ${quote(entry.grant.name)} is repeated`);
      }
      entries.push(entry);
    } catch (error) {
      problems.push(printable(`${origin}: ${messageOf(error)}`));
    }
  }
  if (problems.length > 0) throw new StartupError(problems.join("\n"));
  return entries;
}

function parseEntry(fields: readonly string[]): TokenEntry {
  const [name = "", levelText = "", hash = "", prefixList = ""] = fields;
  if (fields.length < 3 || fields.length > 4) throw new StartupError("write name|level|sha256|prefixes");
  if (!/^[\w.@-]{1,64}$/.test(name)) throw new StartupError("a token's name is 1 to 64 of A-Za-z0-9_.@-");
  const level = LEVELS.find((known) => known === levelText.toLowerCase());
  if (!level) throw new StartupError(`the level must be one of ${LEVELS.join(", ")}`);
  if (!/^[0-9a-f]{64}$/i.test(hash)) throw new StartupError("the hash must be 64 hex digits of SHA-256");
  const prefixes = prefixList === "" ? [] : prefixList.split(",").map((prefix) => prefix.trim());
  // An empty prefix would match every name, so a stray comma must not pass.
  if (prefixes.includes("")) throw new StartupError("a prefix is empty; remove the stray comma");
  return { hash: Buffer.from(hash, "hex"), grant: new Grant(name, level, prefixes.map(decodePrefix)) };
}

function decodePrefix(prefix: string): string {
  try {
    return decodeURIComponent(prefix);
  } catch {
    throw new StartupError(`the prefix ${quote(prefix)} is not percent-encoded; write a % as %25`);
  }
}
