import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Logger } from "pino";
import type { Journal } from "./journal.js";
import type { OpenRooms } from "./open-rooms.js";

/** Applies the commits that are in the journal and not yet in the tables. */
export function replay(journal: Journal, rooms: OpenRooms, log: Logger): void {
  const damaged = new Set<string>();
  for (const commit of journal.replay()) {
    try {
      const ahead = commit.state.version - rooms.versionOf(commit.room);
      if (ahead > 1) throw new Error(`STORE_CORRUPT: the journal lacks a commit to ${quote(commit.room)}`);
      if (ahead === 1) rooms.apply(commit);
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
      damaged.add(commit.room);
    }
  }
  if (damaged.size === 0) return;
  log.error(
    { rooms: [...damaged], kept: journal.keepCopies() },
    "damaged rooms cannot take their latest commits",
  );
}
