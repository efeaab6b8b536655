import { createHash } from "node:crypto";
import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";

/** What common file systems allow in one name. */
const NAME_BYTES_MAX = 255;
const HINT_CHARS = 20;

/**
 * The file in `folder` for a room's export. Two rooms never get the same one.
 *
 * The plain name holds the room's name, percent-encoded. Where that cannot serve, the file is named by the
 * start of the room's name and its hash. A plus sign stands between them, which no plain name has.
 */
export function exportFile(folder: string, room: string): string {
  const plain = `chat_${encodeURIComponent(room)}-plane.txt`;
  if (canServe(folder, plain)) return join(folder, plain);
  const hint = [...room.replace(/[^\p{L}\p{N}-]/gu, "_")].slice(0, HINT_CHARS).join("");
  const hash = createHash("sha256").update(room).digest("hex").slice(0, 32);
  return join(folder, `chat_${hint}+${hash}-plane.txt`);
}

function canServe(folder: string, name: string): boolean {
  if (name.length > NAME_BYTES_MAX || (process.platform === "win32" && name.includes("*"))) return false;
  try {
    lstatSync(join(folder, name));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ENAMETOOLONG";
  }
  // Where letter case is ignored, the file that was found may be that of a room spelt another way.
  return readdirSync(folder).includes(name);
}
