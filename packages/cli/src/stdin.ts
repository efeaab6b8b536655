/** More than any server accepts as one body or text. */
const BYTES_MAX = 4 * 1024 * 1024;

export async function readStdin(): Promise<Buffer> {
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
