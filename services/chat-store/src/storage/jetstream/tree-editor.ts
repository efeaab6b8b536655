import { setTimeout as delay } from "node:timers/promises";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../../conf.js";
import { rivalsWon } from "../../rules/checks.js";
import { type RoomEditor, RoomGone, type RoomWithTable, type TableEdit } from "../layout/room-editor.js";
import { checkpoint } from "./checkpoint.js";
import type { PageChurn, PageTree } from "./page-tree.js";
import type { Parts } from "./parts.js";
import type { RecordContent } from "./record.js";
import type { Snapshot } from "./snapshots.js";
import { listable } from "./tree-walk.js";

type Step = (current: RoomWithTable) => Promise<TableEdit>;

/**
 * Edits a room's tree. Each edit is a record that names a new root and leaves the room's counters as they are.
 * The pages that it replaces are left to the next sweep.
 */
export class TreeEditor implements RoomEditor {
  readonly #parts: Parts;
  readonly #conf: ChatConf;
  readonly #room: string;
  #incarnation: number | undefined;
  /**
   * The next edit waits until then, which leaves the room to its writers for as long as the last one held them up.
   */
  #restUntilMs = 0;
  /**
   * The first edit writes a record even if it changes nothing. The record before it may name an erased member in
   * its headers, and can be deleted only once the room has a later one.
   */
  #hasWritten = false;

  constructor(parts: Parts, conf: ChatConf, room: string) {
    this.#parts = parts;
    this.#conf = conf;
    this.#room = room;
  }

  async tree(): Promise<PageTree> {
    return this.#parts.snapshots.tree(this.#room, (await this.#snapshot(0)).last.root);
  }

  async read(): Promise<RoomWithTable> {
    const { room, last } = await this.#snapshot(0);
    const table = listable(this.#parts.snapshots.tree(this.#room, last.root));
    return { room, table, greatestKey: last.greatestKey };
  }

  async edit(step: Step): Promise<void> {
    const limit = this.#conf.commit_attempts_max;
    for (let attempt = 0; attempt < limit; attempt++) {
      if (this.#restUntilMs > performance.now()) await delay(this.#restUntilMs - performance.now());
      const startedMs = performance.now();
      const won = await this.#parts.holds.during(this.#room, () => this.#attempt(step));
      this.#restUntilMs = 2 * performance.now() - startedMs;
      if (won) return;
    }
    throw rivalsWon(quote(this.#room), limit, { room: this.#room });
  }

  async #attempt(step: Step): Promise<boolean> {
    const { snapshots, log, refuseWrite } = this.#parts;
    const { last, records } = await this.#snapshot();
    const owner = { room: this.#room, previous: last.seq };
    const churn: PageChurn = { written: [], replaced: [] };
    try {
      const saved = await checkpoint(
        snapshots.view(last, records),
        snapshots.treeFor(owner, last.root),
        churn,
      );
      const tree = snapshots.treeFor(owner, saved.root);
      const current = {
        room: snapshots.view(saved, []),
        table: listable(tree),
        greatestKey: saved.greatestKey,
      };
      const { entries, greatestKey = saved.greatestKey } = await step(current);
      const edited: RecordContent = { ...saved, greatestKey, root: (await tree.with(entries, churn)).root };
      const unchanged =
        last.recent.length === 0 && edited.root === last.root && greatestKey === last.greatestKey;
      if (unchanged && this.#hasWritten) return true;
      if (!(await log.write(last.seq, [], edited))) return false;
      this.#hasWritten = true;
      return true;
    } catch (error) {
      return refuseWrite(error);
    }
  }

  async #snapshot(atLeast?: number): Promise<Snapshot> {
    const snapshot = await this.#parts.snapshots.get(this.#room, atLeast);
    const state = snapshot?.last.commit.state;
    this.#incarnation ??= state?.incarnation;
    if (!snapshot || state?.destroyed || state?.incarnation !== this.#incarnation) throw new RoomGone();
    return snapshot;
  }
}
