import { Refusal } from "@postroom/shared/refusal";
import { seal, unseal } from "./table.js";

export function encodeGroupRecord(key: string, value: unknown): Buffer {
  return seal(key, JSON.stringify(value));
}

export function decodeGroupRecord(key: string, value: Buffer): unknown {
  try {
    return JSON.parse(unseal("", { key, value }).toString());
  } catch {
    throw new Refusal("STORE_CORRUPT", `the feed's record ${key} fails its checksum`);
  }
}
