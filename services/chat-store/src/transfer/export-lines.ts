import type { RoomWalk } from "../read/walk.js";
import { cursorBytes, fitting, mentionBytes } from "../read/weights.js";
import { isErased } from "../rules/erasure.js";
import type { ChatMessage } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { unlessDamaged } from "../storage/damage.js";
import { OutdatedView } from "../storage/outdated-view.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import { ExportedKeys } from "./export-keys.js";
import { SeqSet } from "./seq-set.js";
import * as write from "./write-lines.js";

/** About what the lines of a plain cursor, a tombstone or a key take. */
const ITEM_BYTES = 64;
const ITEMS_MAX = 1000;

/** Where in the file an export stands. */
type Place =
  | { readonly part: "rows" | "late tombstones" | "totals" | "end" }
  | { readonly part: "cursors"; readonly index: number }
  | { readonly part: "tombstones"; readonly after?: TombstonePlace }
  | { readonly part: "keys"; readonly keys: ExportedKeys };

/** Whole lines of ASCII. The export moves past them only at `advance`, so they may be asked for again. */
export interface Lines {
  readonly text: string;
  /** The last row among them or before them. */
  readonly exportedSeq: number;
  advance(): void;
}

interface Step {
  readonly text: string;
  readonly next: Place;
  readonly exportedSeq?: number;
  advance?(): void;
}

/** The rows that have been written since the file last began. */
interface Rows {
  readonly firstSeq: number;
  /** The room's count when its first seq was that. */
  readonly trimmedBytes: number;
  /** The rows that were deleted when they were read, and have no tombstone in the file yet. */
  readonly deleted: SeqSet;
  lastSeq: number;
  bodyBytes: number;
}

/**
 * The lines of a room up to the head of a walk. Erasures and trims go on meanwhile: a row is written as it is when
 * its turn comes, and if it has been trimmed by then, the file begins again at the oldest row that is left. So no row
 * is read twice. The required totals come last, so that an import notices a file that was cut short.
 */
export class ExportLines {
  readonly #walk: RoomWalk;
  readonly #rowsMax: number;
  #place: Place = { part: "rows" };
  #rows: Rows;
  #begun = false;

  constructor(walk: RoomWalk, rowsMax: number) {
    this.#walk = walk;
    this.#rowsMax = rowsMax;
    this.#rows = this.#noRowsOf(walk.state);
  }

  get done(): boolean {
    return this.#place.part === "end";
  }

  /** About the most memory that is kept between lines in this part of the file. */
  get keptBytes(): number {
    return this.#place.part === "keys" ? this.#place.keys.bytesMax : 0;
  }

  async next(bytesMax: number): Promise<Lines> {
    const step = (await this.#step(this.#place, bytesMax)) ?? { text: "", next: this.#place };
    return {
      text: step.text,
      exportedSeq: step.exportedSeq ?? this.#rows.lastSeq,
      advance: () => {
        step.advance?.();
        this.#place = step.next;
      },
    };
  }

  /** Undefined if a trim has cut into the step. */
  async #step(place: Place, bytesMax: number): Promise<Step | undefined> {
    const walk = this.#walk;
    const items = Math.min(ITEMS_MAX, Math.ceil(bytesMax / ITEM_BYTES));
    switch (place.part) {
      case "rows":
        return walk.unlessOutdated((room) => this.#nextRows(room, bytesMax));
      case "cursors":
        return walk.unlessOutdated((room) => this.#nextCursors(room, place.index, items, bytesMax));
      case "tombstones":
        return walk.unlessOutdated((room) => this.#nextTombstones(room, place.after, items));
      case "late tombstones":
        return this.#lateTombstones(items);
      case "keys": {
        const keys = await place.keys.peek(items);
        if (!keys) return { text: "", next: { part: "totals" } };
        const advance = (): void => place.keys.drop(keys.length);
        return { text: keys.map(write.trimmedKeyLine).join(""), next: place, advance };
      }
      default:
        return { text: this.#totals(), next: { part: "end" } };
    }
  }

  /** The heading goes with the first rows, so that a trim between the two costs no new beginning. */
  async #nextRows(room: RoomView, bytesMax: number): Promise<Step> {
    const { state, metadata } = this.#walk;
    const isOvertaken = room.state.firstSeq > this.#rows.lastSeq + 1;
    const rows = isOvertaken ? this.#noRowsOf(room.state) : this.#rows;
    const toSeq = Math.min(state.headSeq, rows.lastSeq + this.#rowsMax);
    // Hex doubles the size of a body.
    const { messages, deletedSeqs } = await readRows(room, rows.lastSeq + 1, toSeq, bytesMax / 2);
    const exportedSeq = rows.lastSeq + messages.length;
    const restart = this.#begun && isOvertaken ? write.RESTART_LINE : "";
    const heading = this.#begun && !isOvertaken ? "" : write.heading(state, rows.firstSeq, await metadata);
    return {
      text: restart + heading + messages.map(write.messageLines).join(""),
      next: exportedSeq < state.headSeq ? { part: "rows" } : { part: "cursors", index: 0 },
      exportedSeq,
      advance: () => {
        this.#begun = true;
        this.#rows = rows;
        rows.lastSeq = exportedSeq;
        rows.bodyBytes += messages.reduce((sum, { body }) => sum + body.length, 0);
        for (const seq of deletedSeqs) rows.deleted.add(seq);
      },
    };
  }

  /** The walk read them at its start, so those of the members that have been erased since are left out here. */
  async #nextCursors(room: RoomView, from: number, items: number, bytesMax: number): Promise<Step> {
    const cursors = await this.#walk.cursors;
    const page = fitting(cursors.slice(from, from + items), cursorBytes, bytesMax);
    const mayBeErased = room.state.erasures !== this.#walk.state.erasures;
    const now = mayBeErased ? await Promise.all(page.map(({ member }) => room.cursor(member))) : page;
    const index = from + page.length;
    return {
      text: page.map((cursor, at) => (now[at] ? write.cursorLines(cursor) : "")).join(""),
      next: index < cursors.length ? { part: "cursors", index } : { part: "tombstones" },
    };
  }

  async #nextTombstones(room: RoomView, from: TombstonePlace | undefined, items: number): Promise<Step> {
    const { firstSeq, deleted } = this.#rows;
    const { page, next: after } = await this.#walk.tombstonesIn(room, from, items);
    const kept = page.filter(({ seq }) => seq >= firstSeq);
    return {
      text: kept.map(write.tombstoneLine).join(""),
      next: after ? { part: "tombstones", after } : { part: "late tombstones" },
      advance: () => {
        for (const { seq } of kept) deleted.delete(seq);
      },
    };
  }

  /**
   * A row that was erased since the walk's moment has a later tombstone, and one that was trimmed may have none left.
   * Without either, the rows that lack one were deleted after that moment, and so count as not deleted.
   */
  #lateTombstones(items: number): Step {
    const walk = this.#walk;
    const { firstSeq, deleted } = this.#rows;
    const seqs = walk.metErasure ? deleted.some(items) : [];
    if (seqs.length === 0)
      return { text: "", next: { part: "keys", keys: new ExportedKeys(walk, firstSeq) } };
    return {
      text: seqs.map((seq) => write.tombstoneLine({ seq, headSeq: walk.state.headSeq })).join(""),
      next: { part: "late tombstones" },
      advance: () => {
        for (const seq of seqs) deleted.delete(seq);
      },
    };
  }

  #totals(): string {
    const { state } = this.#walk;
    const goneBytes = Math.max(0, state.bodyBytes - this.#rows.bodyBytes);
    // A later trim may have gone past the walk's head.
    const trimmedBytes = Math.min(this.#rows.trimmedBytes, Math.max(0, goneBytes - state.erasedBytes));
    return write.totals(state.headSeq, this.#rows.bodyBytes, trimmedBytes, goneBytes - trimmedBytes);
  }

  #noRowsOf({ firstSeq, trimmedBytes }: RoomState): Rows {
    const lastSeq = Math.min(firstSeq - 1, this.#walk.state.headSeq);
    return { firstSeq: lastSeq + 1, trimmedBytes, deleted: new SeqSet(), lastSeq, bodyBytes: 0 };
  }
}

async function readRows(
  room: RoomView,
  fromSeq: number,
  toSeq: number,
  bytesMax: number,
): Promise<{ messages: ChatMessage[]; deletedSeqs: number[] }> {
  if (fromSeq > toSeq) return { messages: [], deletedSeqs: [] };
  const [messages, undeleted] = await Promise.all([
    room.messages(fromSeq, toSeq, bytesMax).then((read) => fitting(read, mentionBytes, bytesMax)),
    // The tombstones say the same unless a trim comes, so a room whose index of them is damaged can be exported.
    room.state.deletedCount > 0 &&
      room.undeletedSeqs(fromSeq, toSeq, toSeq - fromSeq + 1).catch(unlessDamaged),
  ]);
  if (room.state.firstSeq > fromSeq) throw new OutdatedView(room.name, "trimmed");
  const kept = undeleted && new Set(undeleted);
  const deleted = messages.filter((message) => isErased(message) || (kept && !kept.has(message.seq)));
  return { messages, deletedSeqs: deleted.map(({ seq }) => seq) };
}
