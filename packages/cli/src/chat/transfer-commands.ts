import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import type { Command } from "commander";
import { cannot } from "../file-errors.js";
import { withChat } from "../remote.js";
import { count } from "../terminal/format.js";
import { show, write } from "../terminal/output.js";
import { Progress } from "../terminal/progress.js";
import { exportFile } from "./export-file.js";
import { writeWholeFile } from "./whole-file.js";

const STANDARD_OUTPUT = ["-", "", "/dev/stdout"];

export function addTransferCommands(group: Command): void {
  group
    .command("export <room>")
    .description("write one moment of a room as plane text, deleted bodies included")
    .option("--out <path>", 'a file, a folder for chat_<room>-plane.txt, or "-" for standard output', "-")
    .action((room: string, { out }: { out: string }) =>
      exportRoom(group, room, STANDARD_OUTPUT.includes(out) ? undefined : out),
    );

  group
    .command("import <room> <file>")
    .description('create a room from plane text, whole or not at all; the file "-" is standard input')
    .action((room: string, file: string) =>
      importRoom(group, room, file).catch((error: unknown) => {
        throw cannot(`read ${file === "-" ? "standard input" : file}`, error);
      }),
    );
}

function exportRoom(group: Command, room: string, out: string | undefined): Promise<void> {
  return withChat(group, async (chat, call) => {
    const progress = new Progress();
    let messages = 0;
    async function* chunks(): AsyncGenerator<Buffer> {
      for await (const { chunk, exportedSeq, headSeq } of chat.exportRoom({ room }, call)) {
        messages = headSeq;
        if (out || !process.stdout.isTTY)
          progress.update(`exporting ${exportedSeq} of ${count(headSeq, "message")}`);
        yield chunk;
      }
    }
    if (!out) return printAll(chunks()).finally(() => progress.clear());
    const file = await save(out, room, chunks()).finally(() => progress.clear());
    await show(group.opts(), { room, messages, file }, `exported ${count(messages, "message")} to ${file}`);
  });
}

/** Writes to `out`, or to the room's own file if that is a folder. Gives the file's path. */
async function save(out: string, room: string, chunks: AsyncIterable<Buffer>): Promise<string> {
  try {
    // A last slash says that a folder is meant, so there it must exist.
    const inFolder = statSync(out, { throwIfNoEntry: out.endsWith("/") })?.isDirectory();
    const file = inFolder ? exportFile(out, room) : out;
    await writeWholeFile(file, chunks);
    return file;
  } catch (error) {
    throw cannot(`write to ${out}`, error);
  }
}

async function printAll(chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of chunks) await write(chunk);
}

async function importRoom(group: Command, room: string, file: string): Promise<void> {
  const source = file === "-" ? process.stdin : (await open(file)).createReadStream();
  const totalBytes = file === "-" ? 0 : statSync(file).size;
  const progress = new Progress();
  async function* chunks(): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of source) {
      yield chunk;
      bytes += chunk.length;
      progress.update(
        `importing ${totalBytes ? `${Math.floor((100 * bytes) / totalBytes)}%` : count(bytes, "byte")}`,
      );
    }
  }
  await withChat(group, async (chat, call) => {
    const made = await chat.importRoom({ room, chunks: chunks() }, call).finally(() => progress.clear());
    await show(group.opts(), made, `imported ${count(made.headSeq, "message")} into ${room}`);
  });
}
