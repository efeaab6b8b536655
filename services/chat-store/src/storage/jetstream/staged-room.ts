import { isRefusal } from "@postroom/shared/refusal";
import { importedAfter } from "../../rules/erasure.js";
import { changedMembers, emptyRoom, type RoomChange } from "../../rules/room.js";
import { toCommit } from "../layout/commit.js";
import { StoredRoom } from "../layout/stored-room.js";
import type { StagedRoom } from "../storage.js";
import { checkpoint } from "./checkpoint.js";
import type { PageChurn } from "./page-tree.js";
import type { Parts } from "./parts.js";
import type { RecordContent } from "./record.js";

/** An import. It is built in pages, which nobody can reach until the room's first record names them. */
export class StagedPages implements StagedRoom {
  readonly #parts: Parts;
  readonly #churn: PageChurn = { written: [], replaced: [] };
  #content: RecordContent | undefined;
  #members: string[] = [];
  #mayBePublished = false;
  room: StoredRoom;

  constructor(parts: Parts, name: string) {
    this.#parts = parts;
    this.room = new StoredRoom(name, parts.snapshots.tree(name, 0), { state: emptyRoom(0), greatestKey: "" });
  }

  async add(change: RoomChange): Promise<void> {
    const { snapshots, refuseWrite } = this.#parts;
    this.#members = this.#members.concat(changedMembers(change, true));
    this.room.apply(toCommit(change));
    const tree = snapshots.tree(change.room, this.#content?.root ?? 0);
    this.#content = await checkpoint(this.room, tree, this.#churn).catch(refuseWrite);
    this.room = snapshots.view(this.#content, []);
  }

  async publish(): Promise<boolean> {
    const [{ marks, log, snapshots }, staged] = [this.#parts, this.#content];
    const marker = await snapshots.get(this.room.name);
    if (!staged || marker?.room.state.destroyed === false) return false;
    const state = importedAfter(marker?.room.state, staged.commit.state);
    const content = { ...staged, commit: { ...staged.commit, state } };
    try {
      const record = await marks.withMarks(this.#members, this.room.name, () =>
        log.write(marker?.last.seq ?? 0, [], content),
      );
      this.#mayBePublished = record !== undefined;
    } catch (error) {
      this.#mayBePublished = isRefusal(error, "OUTCOME_UNKNOWN");
      this.#parts.refuseWrite(error);
    }
    return this.#mayBePublished;
  }

  discard(): Promise<void> {
    return this.#parts.pages.remove(this.#mayBePublished ? this.#churn.replaced : this.#churn.written);
  }
}
