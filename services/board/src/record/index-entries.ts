import { deserialize, serialize } from "node:v8";
import { constants, gunzipSync, gzipSync } from "node:zlib";
import { z } from "zod";
import type { Progress } from "../model/board.js";
import { parseJson } from "./codec.js";
import { indexKey } from "./keys.js";
import { ENTRY_OVERHEAD_BYTES, type Entry, READ_PART_BYTES } from "./record.js";

// The stored index is made of named values. Each is serialized by V8, compressed by gzip, which adds a checksum,
// and cut into as many entries as it needs.

/** Raise it when the shape of a part or a summary changes. An index of another version is built again. */
const VERSION = 2;

const piece = z.object({
  index: z.object({
    version: z.literal(VERSION),
    through: z.int().optional(),
    pieces: z.int(),
    data: z.string(),
  }),
});

/** `through` is the ordinal that the stored index reaches with this value. */
export function encodeIndexValue(
  name: string,
  value: unknown,
  { through, head, intake }: Progress & { readonly through: number },
  valueBytesMax: number,
  nextId: () => string,
): Entry[] {
  const data = gzipSync(serialize(value), { level: constants.Z_BEST_SPEED }).toString("base64");
  const size = Math.max(Math.min(valueBytesMax, READ_PART_BYTES) - ENTRY_OVERHEAD_BYTES, 1);
  const pieces = Math.ceil(data.length / size);
  return Array.from({ length: pieces }, (_, at) => {
    const reached = at === pieces - 1 ? through : undefined;
    const index = {
      version: VERSION,
      through: reached,
      pieces,
      data: data.slice(at * size, (at + 1) * size),
    };
    return {
      key: indexKey(name, at),
      value: Buffer.from(JSON.stringify({ id: nextId(), head, intake, index })),
    };
  });
}

/** Undefined if any piece of it is missing or damaged. */
export function decodeIndexValue<Value>(
  name: string,
  entries: ReadonlyMap<string, Entry>,
): Value | undefined {
  let data = "";
  for (let at = 0, pieces = 1; at < pieces; at++) {
    const entry = entries.get(indexKey(name, at));
    const index = entry && parseJson(piece, entry.value)?.index;
    if (!index) return undefined;
    pieces = index.pieces;
    data += index.data;
  }
  try {
    return deserialize(gunzipSync(Buffer.from(data, "base64")));
  } catch {
    return undefined;
  }
}

/** The ordinal that the stored index reached with this entry. Undefined unless it is the last piece of a value. */
export function indexedThrough({ value }: Entry): number | undefined {
  return parseJson(piece, value)?.index.through;
}
