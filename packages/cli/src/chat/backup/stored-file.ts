import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip, createGzip } from "node:zlib";
import { causeOf, isSystemError } from "@postroom/shared/system-error";
import { count } from "../../terminal/format.js";
import type { StoredFile } from "./manifest.js";

const FILES_PER_FOLDER = 1000;
const HINT_CHARS = 40;

/** A file of a backup that is not as its manifest says. */
export class BadFile extends Error {}

/** The number makes a path unique. The name is only a hint for people, in characters that every system takes. */
export function pathFor(kind: "rooms" | "groups", number: number, name: string): string {
  const folder = Math.floor(number / FILES_PER_FOLDER);
  const hint = name.replace(/[^\w-]+/g, "_").slice(0, HINT_CHARS);
  return `${kind}/${folder}/${number}-${hint}.${kind === "rooms" ? "txt" : "jsonl"}.gz`;
}

/** Writes a new file, compressed and flushed. If `chunks` fails, the file is removed. */
export async function storeFile(
  dir: string,
  path: string,
  chunks: AsyncIterable<Buffer | string>,
): Promise<StoredFile> {
  const hash = createHash("sha256");
  async function* hashed(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of compressed) {
      hash.update(chunk);
      yield chunk;
    }
  }
  const file = createWriteStream(join(dir, path), { flags: "wx", mode: 0o600, flush: true });
  const closed = new Promise<void>((resolve) => file.once("close", resolve));
  try {
    await pipeline(chunks, createGzip({ level: constants.Z_BEST_SPEED }), hashed, file);
  } catch (error) {
    await closed;
    if (!isSystemError(error) || error.code !== "EEXIST") await rm(join(dir, path), { force: true });
    throw error;
  }
  return { path, bytes: file.bytesWritten, sha256: hash.digest("hex") };
}

/** Reads all of a file, and throws BadFile unless it is the one that was stored. */
export async function checkFile(dir: string, file: StoredFile): Promise<void> {
  const path = join(dir, file.path);
  const hash = createHash("sha256");
  let bytes = 0;
  try {
    for await (const chunk of createReadStream(path)) {
      hash.update(chunk);
      bytes += chunk.length;
    }
  } catch (error) {
    const missing = isSystemError(error) && error.code === "ENOENT";
    throw new BadFile(missing ? `${path} is missing` : `cannot read ${path}: ${causeOf(error)}`);
  }
  if (bytes < file.bytes)
    throw new BadFile(`${path} is cut short, at ${bytes} of ${count(file.bytes, "byte")}`);
  if (hash.digest("hex") !== file.sha256) throw new BadFile(`${path} has been changed`);
}

/** A checked file's content. The checksum of gzip covers a change since the check. */
export async function* contentOf(dir: string, file: StoredFile): AsyncGenerator<Buffer> {
  const path = join(dir, file.path);
  const content: Readable & NodeJS.WritableStream = createGunzip();
  // A failure destroys `content`, and so is thrown below.
  pipeline(createReadStream(path), content).catch(() => {});
  try {
    yield* content;
  } catch (error) {
    throw new BadFile(`cannot read ${path}: ${causeOf(error)}`);
  }
}

export async function* splitLines(text: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of text) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}
