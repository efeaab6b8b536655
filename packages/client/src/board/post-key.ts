import { hash, randomUUID } from "node:crypto";
import type { NewPost } from "./types.js";

/**
 * The idempotency key of a post that was given none. With its caller's own `ts`, an equal post is a retry, so the
 * key is made of the fields that the board compares.
 */
export function keyOf({ ts, threadId, kind, text, toPaneId, toPersona }: NewPost): string {
  if (!ts) return randomUUID();
  const fields = [ts, threadId, kind, text, toPaneId, toPaneId ? "" : toPersona];
  return hash("sha256", JSON.stringify(fields.map((field) => String(field ?? "")))).slice(0, 32);
}
