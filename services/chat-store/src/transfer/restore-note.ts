import type { RestoreNote, RestoreNoteStore } from "@postroom/server/restore-note";
import type { Records } from "../write/records.js";

const KEY = "restore";

export function restoreNoteIn(records: Records): RestoreNoteStore {
  return {
    read: () => records.read<RestoreNote>(KEY),
    async write(note) {
      await records.update<RestoreNote>(KEY, () => note);
    },
  };
}
