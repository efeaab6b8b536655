import { createHash, type Hash } from "node:crypto";
import { open } from "node:fs/promises";
import { quote } from "@postroom/shared/text";
import { z } from "zod";

const FORMAT = { name: "postroom-chat-backup", version: 1 };

const WHOLE = z.int().nonnegative();
/** Only a path of this form is opened, so a manifest cannot lead out of its folder. */
const FILE = z.object({
  path: z.string().regex(/^(rooms|groups)\/\d+\/\d+-[\w-]*\.\w+\.gz$/),
  bytes: WHOLE,
  sha256: z.string(),
});
const STAMP = z.object({ format: z.string() });
const HEADING = z.object({ prefix: z.string(), startedMs: WHOLE });
const ENTRY = z.union([
  z.object({ room: z.string(), file: FILE }),
  z.object({ room: z.string(), damage: z.string() }),
  z.object({ group: z.string(), prefix: z.string(), file: FILE }),
  z.object({ markers: z.literal(true), file: FILE }),
]);
const ENDING = z.object({ finishedMs: WHOLE, sha256: z.string() });

export type StoredFile = z.infer<typeof FILE>;
export type Heading = z.infer<typeof HEADING>;
export type Entry = z.infer<typeof ENTRY>;
export type RoomEntry = Extract<Entry, { room: string; file: StoredFile }>;
export type MarkersEntry = Extract<Entry, { markers: true }>;
export type GroupEntry = Extract<Entry, { group: string }>;

/**
 * The lines of a manifest, each a JSON value: a heading, an entry for each group and room, and an ending with
 * the hash of all before it. Nobody holds a whole one, so a store may have any number of rooms.
 */
export class ManifestLines {
  readonly #hash = createHash("sha256");

  heading(heading: Heading): string {
    return this.#line({ format: `${FORMAT.name}/${FORMAT.version}`, ...heading });
  }

  entry(entry: Entry): string {
    return this.#line(entry);
  }

  ending(finishedMs: number): string {
    return `${JSON.stringify({ finishedMs, sha256: this.#hash.digest("hex") })}\n`;
  }

  #line(value: object): string {
    const line = `${JSON.stringify(value)}\n`;
    this.#hash.update(line);
    return line;
  }
}

/** Gives a manifest's entries. That it is whole and unchanged is known only once they have all been read. */
export async function* readManifest(path: string): AsyncGenerator<Entry, void> {
  const hash = createHash("sha256");
  const damaged = (problem: string): Error => new Error(`${path} is damaged: ${problem}`);
  let state: "heading" | "entries" | "ended" = "heading";
  for await (const { number, text } of linesOf(path)) {
    const value = parseJson(text);
    const entry = state === "entries" ? ENTRY.safeParse(value).data : undefined;
    if (entry) yield entry;
    else if (state === "heading" && hasOurStamp(path, value) && HEADING.safeParse(value).success)
      state = "entries";
    else if (state === "entries" && ENDING.safeParse(value).success) {
      if (!endsRightly(value, hash)) throw damaged("its lines have been changed");
      state = "ended";
    } else throw damaged(`line ${number} is cut short or changed`);
    hash.update(`${text}\n`);
  }
  if (state !== "ended") throw damaged("it is cut short");
}

/** Tells one backup from another. It throws if the manifest is damaged. */
export async function hashOfManifest(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const entry of readManifest(path)) hash.update(JSON.stringify(entry));
  return hash.digest("hex");
}

/** Another stamp is refused by name, whatever the rest of the file is like. */
function hasOurStamp(path: string, heading: unknown): boolean {
  const stamp = STAMP.safeParse(heading).data?.format;
  const ours = `${FORMAT.name}/${FORMAT.version}`;
  if (stamp === undefined || stamp === ours) return stamp === ours;
  const hint = stamp.startsWith(`${FORMAT.name}/`) ? "; use the release that made it, or a later one" : "";
  throw new Error(`${path} has the format ${quote(stamp)}, but this release reads ${ours}${hint}`);
}

function endsRightly(ending: unknown, hash: Hash): boolean {
  return ENDING.parse(ending).sha256 === hash.copy().digest("hex");
}

/** A byte-order mark, other line endings and blank lines change nothing. */
async function* linesOf(path: string): AsyncGenerator<{ number: number; text: string }> {
  const file = await open(path);
  try {
    let number = 0;
    for await (const line of file.readLines()) {
      number++;
      if (line.trim() !== "") yield { number, text: line.trim() };
    }
  } finally {
    await file.close();
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
