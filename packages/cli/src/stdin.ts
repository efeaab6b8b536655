import { fstatSync } from "node:fs";

/** More than any server accepts as one body or text. */
const BYTES_MAX = 4 * 1024 * 1024;

export async function readStdin(): Promise<Buffer> {
  // Node would read a folder as empty.
  if (fstatSync(0).isDirectory()) throw new Error("cannot read standard input: it is a folder, not a file");
  if (process.stdin.isTTY) console.error("Reading from the terminal; end with Ctrl-D.");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > BYTES_MAX)
      throw new Error(`standard input is over ${BYTES_MAX} bytes, too large for one message`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
