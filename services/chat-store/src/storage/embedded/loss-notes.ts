import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { flushFolder } from "@postroom/shared/flush";
import { z } from "zod";

const LOSS = z.object({
  /** When it was found. */
  atMs: z.number(),
  problem: z.string(),
  /** Absent if the writes may have been to any room. */
  room: z.string().optional(),
});

export type Loss = z.infer<typeof LOSS>;

/**
 * The acknowledged writes that this store is known to have lost, as lines of JSON in a file. The evidence
 * goes with the next checkpoint, while these notes stay until the operator removes the file.
 */
export class LossNotes {
  readonly path: string;
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
    this.path = join(folder, "lost-writes");
  }

  add(losses: readonly Loss[]): void {
    const lines = losses.map((loss) => `${JSON.stringify(loss)}\n`);
    appendFileSync(this.path, lines.join(""), { mode: 0o600, flush: true });
    flushFolder(this.#folder);
  }

  read(): Loss[] {
    if (!existsSync(this.path)) return [];
    const lines = readFileSync(this.path, "utf8").split("\n");
    return lines.map((line) => line.trim()).flatMap((line) => (line === "" ? [] : [parseLoss(line)]));
  }
}

/** A line that cannot be read still says that something was lost. */
function parseLoss(line: string): Loss {
  try {
    return LOSS.parse(JSON.parse(line));
  } catch {
    return { atMs: Infinity, problem: "acknowledged writes are missing, and the note of it cannot be read" };
  }
}
