import type { Refusal } from "@postroom/shared/refusal";
import {
  type ChatMessage,
  type Cursor,
  emptyCursor,
  type RoomState,
  type Tombstone,
} from "../../rules/room.js";
import type { RoomView, TombstonePlace } from "../room-view.js";
import type { Commit } from "./commit.js";
import { DeletedSet } from "./deleted-set.js";
import { JsonMap } from "./json-map.js";
import { KeyIndex } from "./key-index.js";
import { decodeRow, encodedAsDeleted, encodedMessage } from "./row.js";
import { RowLog } from "./row-log.js";
import { type NewEntry, sortable, type Table } from "./table.js";

/** What a back end keeps beside a room's table. */
export interface RoomBase {
  readonly state: RoomState;
  readonly greatestKey: string;
}

/** The writes that move a room's recent commits into its table. */
export interface Checkpoint extends RoomBase {
  readonly entries: NewEntry[];
  /** Those that changed. A removed one is here as an empty one. */
  readonly cursors: readonly Cursor[];
  /** Damage that kept a bitmap of deleted seqs from being updated. All else is in the entries. */
  readonly damage: Refusal | undefined;
  /** Drops those commits from memory. Call it once the room's own table shows the entries. */
  settle(): void;
}

/**
 * A room as both back ends lay it out: a table, and over it the commits since the last checkpoint. A
 * commit costs one sequential write, and the scattered writes to the table are shared by many.
 */
export class StoredRoom implements RoomView {
  readonly name: string;
  readonly #rows: RowLog;
  readonly #keys: KeyIndex;
  /** By member. */
  readonly #cursors: JsonMap<Cursor>;
  readonly #deleted: DeletedSet;
  readonly #tombstones: JsonMap<Tombstone>;
  readonly #failed: ((error: unknown) => never) | undefined;
  #state: RoomState;

  /** `failed` sees the error of each read that fails, and throws it on. */
  constructor(
    name: string,
    table: Table,
    { state, greatestKey }: RoomBase,
    failed?: (error: unknown) => never,
  ) {
    this.#failed = failed;
    this.name = name;
    this.#rows = new RowLog(name, table);
    this.#keys = new KeyIndex(name, table, greatestKey);
    this.#cursors = new JsonMap(name, table, "c");
    this.#deleted = new DeletedSet(name, table);
    this.#tombstones = new JsonMap(name, table, "t");
    this.#state = state;
    this.#rows.add([], state.headSeq);
  }

  get state(): RoomState {
    return this.#state;
  }

  async messages(fromSeq: number, toSeq: number, bytesMax: number): Promise<ChatMessage[]> {
    return (await this.#rows.read(fromSeq, toSeq, bytesMax).catch(this.#failed)).map(decodeRow);
  }

  async encodedMessages(fromSeq: number, toSeq: number, bytesMax: number): Promise<Uint8Array[]> {
    const rows = await this.#rows.read(fromSeq, toSeq, bytesMax).catch(this.#failed);
    if (this.#state.deletedCount === 0) return rows.map(encodedMessage);
    const isDeleted = await this.#deleted
      .between(Math.min(fromSeq, toSeq), Math.max(fromSeq, toSeq))
      .catch(this.#failed);
    const step = toSeq < fromSeq ? -1 : 1;
    return rows.map((row, index) =>
      isDeleted(fromSeq + step * index) ? encodedAsDeleted(row) : encodedMessage(row),
    );
  }

  mayHoldKey(key: string): boolean {
    return this.#keys.mayHold(key);
  }

  seqOfKey(key: string): Promise<number | undefined> {
    return this.#keys.seqOf(key).catch(this.#failed);
  }

  cursor(member: string): Promise<Cursor | undefined> {
    return this.#cursors.get(member).catch(this.#failed);
  }

  cursorsAfter(member: string, limit: number): Promise<Cursor[]> {
    return this.#cursors.after(member, limit).catch(this.#failed);
  }

  tombstones(from: TombstonePlace | number, limit: number): Promise<Tombstone[]> {
    const after = typeof from === "number" ? sortable(from) : tombstoneKey(from);
    return this.#tombstones.after(after, limit).catch(this.#failed);
  }

  async isDeleted(seq: number): Promise<boolean> {
    return (await this.#deleted.between(seq, seq).catch(this.#failed))(seq);
  }

  countDeletedAfter(seq: number): Promise<number> {
    return this.#deleted.countAfter(seq, this.#state.headSeq).catch(this.#failed);
  }

  /** A member's cursor, if it has changed since the last checkpoint. */
  recentCursor(member: string): Cursor | undefined {
    const cursor = this.#cursors.recent?.get(member);
    return cursor === null ? emptyCursor(member) : cursor;
  }

  apply({ state, rows, keys, cursors, tombstones }: Commit): void {
    this.#state = state;
    this.#rows.add(rows, state.headSeq);
    this.#keys.add(keys, state.headSeq);
    for (const cursor of cursors) this.#cursors.set(cursor.member, cursor);
    for (const tombstone of tombstones) {
      this.#tombstones.set(tombstoneKey(tombstone), tombstone);
      this.#deleted.add(tombstone.seq);
    }
  }

  /** Covers the commits applied before this call. A room has one checkpoint under way at a time. */
  async checkpoint(): Promise<Checkpoint> {
    const state = this.#state;
    const cursors =
      this.#cursors.recent
        ?.range("", "", Infinity)
        .map(([member, cursor]) => cursor ?? emptyCursor(member)) ?? [];
    const entries: NewEntry[] = [];
    const steps = [
      this.#rows.checkpoint(entries),
      this.#cursors.checkpoint(entries),
      this.#tombstones.checkpoint(entries),
    ];
    const [keys, deleted] = await Promise.all([
      this.#keys.checkpoint(entries),
      this.#deleted.checkpoint(entries),
    ]);
    const settle = (): void => {
      for (const step of [...steps, keys.settle, deleted.settle]) step();
    };
    return { state, greatestKey: keys.greatestKey, entries, cursors, damage: deleted.damage, settle };
  }
}

function tombstoneKey({ headSeq, index }: TombstonePlace): string {
  return sortable(headSeq) + sortable(index);
}
