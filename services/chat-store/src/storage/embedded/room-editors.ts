import { followStored } from "@postroom/store/halt";
import { Batcher } from "../batcher.js";
import { type RoomEditor, RoomGone, type RoomWithTable } from "./layout/room-editor.js";
import type { OpenRooms } from "./open-rooms.js";
import type { Tables } from "./tables.js";

/** Lets a scrub rewrite the tables of rooms that are in use, between their checkpoints. */
export class RoomEditors {
  readonly #rooms: OpenRooms;
  readonly #tables: Tables;
  /** The edits of different rooms share a turn, and so a flush. */
  readonly #edits = new Batcher(
    (edits: Array<() => Promise<void>>) =>
      this.#rooms.changingTables(() => Promise.allSettled(edits.map((edit) => edit()))),
    { atOnce: 1, weightMax: Infinity },
  );

  constructor(rooms: OpenRooms, tables: Tables) {
    this.#rooms = rooms;
    this.#tables = tables;
  }

  of(name: string): RoomEditor {
    const [rooms, tables] = [this.#rooms, this.#tables];
    const tableId = rooms.find(name)?.tableId ?? "";
    const withTable = (greatestKey = ""): RoomWithTable => {
      const open = rooms.find(name);
      if (open?.tableId !== tableId) throw new RoomGone();
      return { room: open.room, table: tables.table(open), greatestKey };
    };
    const edit: RoomEditor["edit"] = async (step) => {
      if (rooms.isUnsaved(name)) await rooms.save([name]);
      const saved = tables.rooms.get(name);
      if (saved?.tableId !== tableId) throw new RoomGone();
      const { entries, greatestKey = saved.greatestKey } = await step(withTable(saved.greatestKey));
      if (entries.length === 0 && greatestKey === saved.greatestKey) return;
      const checkpoint = { state: saved.state, greatestKey, entries, cursors: [] };
      await tables.save([{ room: name, tableId, keysId: saved.keysId, checkpoint, staged: false }]);
      // Even if the room has been destroyed meanwhile, since its marker has its keys.
      followStored(() => rooms.find(name)?.room.tableEdited(greatestKey));
    };
    return {
      read: async () => withTable(tables.rooms.get(name)?.greatestKey),
      edit: async (step) => {
        const outcome = await this.#edits.add(() => edit(step));
        if (outcome.status === "rejected") throw outcome.reason;
      },
    };
  }
}
