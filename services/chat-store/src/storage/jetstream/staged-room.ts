import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { importedAfter } from "../../rules/erasure.js";
import { changedMembers, emptyRoom, type RoomChange } from "../../rules/room.js";
import { toCommit } from "../layout/commit.js";
import { StoredRoom } from "../layout/stored-room.js";
import type { StagedRoom } from "../storage.js";
import { checkpoint } from "./checkpoint.js";
import type { PageOwner } from "./page-owner.js";
import type { PageChurn } from "./page-tree.js";
import type { Parts } from "./parts.js";
import type { RecordContent } from "./record.js";

/** An import. It is built in pages, which nobody can reach until the room's first record names them. */
export class StagedPages implements StagedRoom {
  readonly #parts: Parts;
  readonly #churn: PageChurn = { written: [], replaced: [] };
  /** Set with the first page, from when on a sweep must leave this name's pages alone. */
  #endImport: (() => void) | undefined;
  #owner: PageOwner | undefined;
  #content: RecordContent | undefined;
  #members: string[] = [];
  #mayBePublished = false;
  room: StoredRoom;

  constructor(parts: Parts, name: string) {
    this.#parts = parts;
    this.room = new StoredRoom(name, parts.snapshots.tree(name, 0), { state: emptyRoom(0), greatestKey: "" });
  }

  async add(change: RoomChange): Promise<void> {
    const { imports, snapshots, refuseWrite } = this.#parts;
    this.#endImport ??= imports.begin(change.room);
    this.#members = this.#members.concat(changedMembers(change, true));
    this.room.apply(toCommit(change));
    this.#owner ??= { room: change.room, previous: (await snapshots.get(change.room))?.last.seq ?? 0 };
    const tree = snapshots.treeFor(this.#owner, this.#content?.root ?? 0);
    this.#content = await checkpoint(this.room, tree, this.#churn).catch(refuseWrite);
    this.room = snapshots.view(this.#content, []);
  }

  async publish(): Promise<boolean> {
    const [{ marks, log, snapshots }, staged] = [this.#parts, this.#content];
    const marker = await snapshots.get(this.room.name);
    if (!staged || marker?.room.state.destroyed === false) return false;
    if ((marker?.last.seq ?? 0) !== this.#owner?.previous) throw this.#overtaken();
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
    if (this.#mayBePublished) return true;
    if ((await snapshots.get(this.room.name))?.last.commit.state.destroyed) throw this.#overtaken();
    return false;
  }

  discard(): Promise<void> {
    this.#endImport?.();
    return this.#parts.pages.remove(this.#mayBePublished ? this.#churn.replaced : this.#churn.written);
  }

  /** A sweep may have deleted the pages, since the record that they were written for can no longer be. */
  #overtaken(): Refusal {
    const problem = "the import was taken for abandoned, or its name was in use meanwhile; import it again";
    return new Refusal("STORE_UNAVAILABLE", problem, { room: this.room.name });
  }
}
