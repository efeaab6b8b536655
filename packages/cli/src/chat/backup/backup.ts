import type { Group } from "@postroom/client";
import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { count, size } from "../../terminal/format.js";
import { NewFolder } from "./folder.js";
import { piecesOf, ROOMS_AT_ONCE, type Run, reachServer, repeating } from "./transfers.js";

export interface BackupCounts {
  rooms: number;
  groups: number;
  bytes: number;
  /** These are left out. */
  damagedRooms: number;
}

/** Copies a store's groups and rooms to a folder, each as it is when its turn comes. */
export class Backup {
  readonly #run: Run;
  readonly #folder: NewFolder;
  readonly #counts: BackupCounts = { rooms: 0, groups: 0, bytes: 0, damagedRooms: 0 };
  #readBytes = 0;

  static async make(run: Run): Promise<BackupCounts> {
    const { chat, call, dir, prefix } = run;
    const startedMs = Date.now();
    await reachServer(run);
    await requireMatch(run);
    const folder = await NewFolder.start(dir, { prefix, startedMs });
    const backup = new Backup(run, folder);
    // Groups go first. Then none is ahead of its rooms, and a restore repeats messages rather than skips any.
    for await (const group of groupsOf(run)) await backup.#addGroup(group);
    await inParallel(chat.listRooms({ prefix }, call), ROOMS_AT_ONCE, ({ name }) => backup.#addRoom(name));
    // Markers go last, so that a room which was destroyed after it was read stays destroyed.
    if (!prefix) await backup.#addMarkers();
    folder.finish();
    return backup.#counts;
  }

  private constructor(run: Run, folder: NewFolder) {
    this.#run = run;
    this.#folder = folder;
  }

  async #addGroup({ name: group, prefix }: Group): Promise<void> {
    const run = this.#run;
    const lines = () => linesOf(piecesOf(run, (call) => run.chat.exportGroup({ group }, call)));
    try {
      const file = await repeating(run, () => this.#folder.store("groups", group, lines()));
      this.#folder.list({ group, prefix, file });
      this.#counts.groups++;
      this.#counts.bytes += file.bytes;
    } catch (error) {
      if (!isRefusal(error, "GROUP_NOT_FOUND")) throw error;
    }
  }

  async #addMarkers(): Promise<void> {
    const run = this.#run;
    const lines = () => linesOf(piecesOf(run, (call) => run.chat.exportMarkers({}, call)));
    try {
      const hasAny = async (): Promise<boolean> => {
        for await (const _ of lines()) return true;
        return false;
      };
      if (!(await repeating(run, hasAny))) return;
      const file = await repeating(run, () => this.#folder.store("groups", "markers", lines()));
      this.#folder.list({ markers: true, file });
      this.#counts.bytes += file.bytes;
    } catch (error) {
      // A token with prefixes backs up only a part of the store, as --prefix does.
      if (!isRefusal(error, "FORBIDDEN")) throw error;
    }
  }

  async #addRoom(room: string): Promise<void> {
    try {
      const file = await repeating(this.#run, () => this.#folder.store("rooms", room, this.#text(room)));
      this.#folder.list({ room, file });
      this.#counts.rooms++;
      this.#counts.bytes += file.bytes;
    } catch (error) {
      // It has been destroyed since it was listed.
      if (isRefusal(error, "ROOM_NOT_FOUND")) return;
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
      this.#folder.list({ room, damage: error.message });
      this.#counts.damagedRooms++;
      this.#run.progress.warn(`the room ${quote(room)} is left out: ${error.message}`);
    }
  }

  async *#text(room: string): AsyncGenerator<Buffer> {
    const { chat, progress } = this.#run;
    for await (const { chunk } of piecesOf(this.#run, (call) => chat.exportRoom({ room }, call))) {
      this.#readBytes += chunk.length;
      progress.update(`${count(this.#counts.rooms, "room")} backed up, ${size(this.#readBytes)} read`);
      yield chunk;
    }
  }
}

async function* linesOf(pieces: AsyncIterable<object>): AsyncGenerator<string> {
  for await (const piece of pieces) yield `${JSON.stringify(piece)}\n`;
}

/** A group that also follows rooms outside the prefix is no part of its backup. */
async function* groupsOf({ chat, call, prefix }: Run): AsyncGenerator<Group> {
  for await (const group of chat.listGroups({}, call)) if (group.prefix.startsWith(prefix)) yield group;
}

/** A mistyped prefix would otherwise give a backup of nothing. */
async function requireMatch(run: Run): Promise<void> {
  const { chat, call, prefix } = run;
  if (!prefix || !(await chat.listRooms({ prefix, pageSize: 1 }, call).next()).done) return;
  if ((await groupsOf(run).next()).done)
    throw new Error(`no room or group matches --prefix ${quote(prefix)}`);
}
