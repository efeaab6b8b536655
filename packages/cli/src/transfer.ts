import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { cannot } from "./file-errors.js";
import { count } from "./terminal/format.js";
import { write } from "./terminal/output.js";
import { Progress } from "./terminal/progress.js";
import { writeWholeFile } from "./whole-file.js";

export const FILE_HELP = `
The file appears, readable only by its owner, once all of it is on disk. A failed export leaves any
earlier file as it was.`;

const STANDARD_OUTPUT = ["-", "", "/dev/stdout"];

export function isStandardOutput(out: string): boolean {
  return STANDARD_OUTPUT.includes(out);
}

export async function printAll(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const chunk of chunks) await write(chunk);
}

/** Writes to `out`, or if that is a folder, to the file that `fileIn` names. Gives the file's path. */
export async function save(
  out: string,
  fileIn: (folder: string) => string,
  chunks: AsyncIterable<Uint8Array>,
): Promise<string> {
  try {
    // A last slash says that a folder is meant, so there it must exist.
    const inFolder = statSync(out, { throwIfNoEntry: out.endsWith("/") })?.isDirectory();
    const file = inFolder ? fileIn(out) : out;
    await writeWholeFile(file, chunks);
    return file;
  } catch (error) {
    throw cannot(`write to ${out}`, error);
  }
}

/** Hands `load` the bytes of a file, or for "-" of standard input, and shows how far it has got. */
export async function importing<Result>(
  file: string,
  load: (chunks: AsyncIterable<Buffer>) => Promise<Result>,
): Promise<Result> {
  const progress = new Progress();
  async function* counted(source: AsyncIterable<Buffer>, totalBytes: number): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of source) {
      yield chunk;
      bytes += chunk.length;
      progress.update(
        `importing ${totalBytes ? `${Math.floor((100 * bytes) / totalBytes)}%` : count(bytes, "byte")}`,
      );
    }
  }
  try {
    if (file === "-") return await load(counted(process.stdin, 0));
    return await load(counted((await open(file)).createReadStream(), statSync(file).size));
  } catch (error) {
    throw cannot(`read ${file === "-" ? "standard input" : file}`, error);
  } finally {
    progress.clear();
  }
}
