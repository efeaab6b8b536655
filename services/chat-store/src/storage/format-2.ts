/** Format 2 listed the members that are being erased in the metadata of this room. It is now the record `erasures`. */
export const JOBS_ROOM = "\u0001member erasures";

/** The records that take the place of one that the feed kept in format 2, as keys and values. */
export function fromGroupRecord(key: string, value: unknown): Array<[key: string, value: unknown]> {
  if (key === "directory") return [["groups", value]];
  const [id, kind = ""] = key.split(".");
  // A group's floors are left behind, so its next worker looks at every room once.
  if (!kind.startsWith("rooms")) return [];
  // Bookmarks were kept in texts with a line for each room: its name, a tab and its numbers.
  const lines = String(value).split("\n").slice(1);
  return lines.map((line) => {
    const [room, numbers = ""] = line.split("\t");
    return [`group/${id}/room/${room}`, numbers.split(",").map(Number)];
  });
}
