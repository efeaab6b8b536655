import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import type { Command } from "commander";
import { cannot } from "./file-errors.js";
import { count } from "./terminal/format.js";
import { write } from "./terminal/output.js";
import { Progress, withProgress } from "./terminal/progress.js";
import { writeWholeFile } from "./whole-file.js";

const FILE_HELP = `
The file appears, readable only by its owner, once all of it is on disk. A failed export leaves any
earlier file as it was.`;

const STANDARD_OUTPUT = ["-", "", "/dev/stdout"];

/** Adds `--out` to an export. `name` is that of its file in a folder. */
export function takingOut(command: Command, name: string): Command {
  return command
    .option("--out <path>", `a file, a folder for ${name}, or "-" for standard output`, "-")
    .addHelpText("after", FILE_HELP);
}

/** Writes to `out`, or if that is a folder, to the file that `fileIn` names. Gives the file's path, if there is one. */
export async function exporting(
  out: string,
  fileIn: (folder: string) => string,
  chunksOf: (progress: Pick<Progress, "update">) => AsyncIterable<Uint8Array>,
): Promise<string | undefined> {
  return withProgress(async (progress) => {
    if (!STANDARD_OUTPUT.includes(out)) return save(out, fileIn, chunksOf(progress));
    // On one terminal, the progress would be drawn among the export's lines.
    for await (const chunk of chunksOf(process.stdout.isTTY ? { update() {} } : progress)) await write(chunk);
    return undefined;
  });
}

async function save(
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
