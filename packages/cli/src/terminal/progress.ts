import { warn } from "./output.js";

const REDRAW_MS = 100;
const CLEAR_LINE = "\r\x1b[K";

/** A line on standard error that says how far a transfer has come. It appears only on a terminal. */
export class Progress {
  #drawnMs = -Infinity;

  update(text: string): void {
    if (!process.stderr.isTTY || performance.now() - this.#drawnMs < REDRAW_MS) return;
    this.#drawnMs = performance.now();
    process.stderr.write(CLEAR_LINE + text);
  }

  /** Prints a line that stays. */
  warn(text: string): void {
    this.clear();
    warn(text);
  }

  clear(): void {
    if (this.#drawnMs > -Infinity) process.stderr.write(CLEAR_LINE);
  }
}

export function withProgress<Result>(work: (progress: Progress) => Promise<Result>): Promise<Result> {
  const progress = new Progress();
  return work(progress).finally(() => progress.clear());
}
