import { printable } from "@postroom/shared/text";
import { Exit } from "../exit.js";
import { cannot } from "../file-errors.js";

/** For each write that standard output has yet to take, the function that rejects it. */
const waitingWrites = new Set<(reason: unknown) => void>();

/** Resolves once standard output has taken `data`. A closed pipe ends the command as a success. */
export function write(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    waitingWrites.add(reject);
    process.stdout.write(data, (error?: NodeJS.ErrnoException | null) => {
      waitingWrites.delete(reject);
      if (error) reject(error.code === "EPIPE" ? new Exit(0) : cannot("write to standard output", error));
      else resolve();
    });
  });
}

/** Lets a command end though nobody reads its output. */
export function giveUpWrites(reason: unknown): void {
  for (const reject of waitingWrites) reject(reason);
}

/** The lines must already be printable. */
export function print(...lines: string[]): Promise<void> {
  return write(lines.map((line) => `${line}\n`).join(""));
}

/** Prints a value as JSON, or else the lines that describe it. */
export function show(
  { json }: { readonly json?: boolean },
  value: unknown,
  lines: string | string[],
): Promise<void> {
  return json ? printJson(value) : print([lines].flat().map(printable).join("\n"));
}

/** Bytes are base64. JSON leaves some control characters raw, and `printable` writes those as escapes that JSON reads back. */
export function jsonText(value: unknown): string {
  return printable(JSON.stringify(value, bytesAsBase64));
}

export function printJson(value: unknown): Promise<void> {
  return print(jsonText(value));
}

/** A replacer sees a Buffer only after its `toJSON`, so it looks at the holder. */
function bytesAsBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return Buffer.isBuffer(original) ? original.toString("base64") : value;
}

export function warn(text: string): void {
  console.error(printable(text));
}
