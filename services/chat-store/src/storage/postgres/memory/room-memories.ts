import { LRUCache } from "lru-cache";
import type { RoomChange } from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
import { nameBytes } from "../../name-bytes.js";
import { KnownCursors } from "./known-cursors.js";
import { TAIL_LENGTH, Tail } from "./tail.js";

/** About what an empty memory takes. A memory is weighed anew each time that it has grown by as much. */
const STEP_BYTES = 1024;
const TRACED_MAX = 16;

/** What this replica has read or written of one row of `rooms`, since that room's latest erasure, trim or destroy. */
export class RoomMemory {
  readonly id: number;
  readonly erasures: number;
  readonly cursors = new KnownCursors();
  readonly tail = new Tail();
  /** The last few members whose rows of `traces` this replica has stored. Only an erasure or a trim removes one. */
  #traced: readonly string[] = [];
  #tracedBytes = 0;

  constructor(id: number, erasures: number) {
    this.id = id;
    this.erasures = erasures;
  }

  get steps(): number {
    return 1 + Math.ceil((this.cursors.bytes + this.tail.bytes + this.#tracedBytes) / STEP_BYTES);
  }

  /** Whether a member is known to have a row of `traces`. A cursor that has not joined keeps its row. */
  isTraced(member: string, state: RoomState): boolean {
    return this.#traced.includes(member) || this.cursors.at(state, member)?.joined === false;
  }

  /** Takes a change of this replica's that has been stored, with the members that it traced. */
  addCommit({ state, messages, cursors, tombstones }: RoomChange, traced: readonly string[]): void {
    if (traced.length > 0) {
      this.#traced = [...this.#traced, ...traced].slice(-TRACED_MAX);
      this.#tracedBytes = this.#traced.reduce((sum, member) => sum + nameBytes(member), 0);
    }
    this.cursors.moveTo(state.version, []);
    for (const cursor of cursors) this.cursors.add(state.version, cursor);
    // A message may be deleted by the commit that appends it.
    if (tombstones.length > 0) return;
    for (const message of messages.slice(-TAIL_LENGTH)) this.tail.add(state, message);
  }
}

export interface RoomRow {
  readonly name: string;
  readonly id: number;
}

/** The memories of the rooms in use, which spare an ack its reads. They are of one history. */
export class RoomMemories {
  readonly #memories: LRUCache<string, RoomMemory>;

  constructor(bytesMax: number) {
    const maxSize = Math.ceil(bytesMax / STEP_BYTES);
    this.#memories = new LRUCache({ maxSize, sizeCalculation: ({ steps }) => steps });
  }

  of({ name, id }: RoomRow, { erasures }: RoomState): RoomMemory | undefined {
    const memory = this.#memories.get(name);
    return memory?.id === id && memory.erasures === erasures ? memory : undefined;
  }

  /** Lets `add` tell the room's memory what is true in `state`. */
  learn(room: RoomRow, state: RoomState, add: (memory: RoomMemory) => void): void {
    const known = this.of(room, state);
    const stepsBefore = known?.steps;
    const memory = known ?? new RoomMemory(room.id, state.erasures);
    add(memory);
    if (memory.steps === stepsBefore) return;
    // The cache weighs only an entry that is new to it.
    this.#memories.delete(room.name);
    this.#memories.set(room.name, memory);
  }

  /** Takes the news of any replica's commit. An erased name goes at once, and not when its room is next used. */
  heard(name: string, version: number, erasures: number, moved: readonly string[] | undefined): void {
    const memory = this.#memories.peek(name);
    if (memory && erasures > memory.erasures) this.#memories.delete(name);
    else memory?.cursors.moveTo(version, moved);
  }

  clear(): void {
    this.#memories.clear();
  }
}
