import { setImmediate as nextTurn } from "node:timers/promises";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import pLimit from "p-limit";
import type { ChatConf } from "../conf.js";
import { liveRoom } from "../read/existing-room.js";
import { intactMessages } from "../read/intact-messages.js";
import { listUnder } from "../read/list-rooms.js";
import type { MemberJob } from "../rules/member-jobs.js";
import type { ChatStorage } from "../storage/storage.js";
import { eraseCursor, joinedMembers } from "../write/erasing-commands.js";
import type { Writer } from "../write/writer.js";
import { type Manner, NOTHING, RoomEraser, sum } from "./room-eraser.js";

/** The place to resume from moves on after this many rooms. */
const ROOMS_PER_LISTING = 256;
const ROOMS_AT_ONCE = 8;
const MESSAGES_PER_TURN = 1000;

export interface SearchTools {
  readonly storage: ChatStorage;
  readonly writer: Writer;
  readonly conf: ChatConf;
}

export interface SearchManner {
  readonly dryRun: boolean;
  readonly signal: AbortSignal;
  /** Is awaited before each write, and stops the search by throwing. */
  beforeWrite?(): Promise<void>;
}

/** Goes through rooms in order, and erases a member from each. No index leads to a sender, so it reads them through. */
export class MemberSearch {
  searchedRooms = 0;
  changedRooms = 0;
  erased = NOTHING;
  /** The rooms in which the member had a cursor, and which have no other member, or one. At most a page of each. */
  readonly emptiedRooms: string[] = [];
  readonly loneMemberRooms: string[] = [];
  /** The rooms up to this name are done. */
  afterRoom: string;
  /** The first damage that was met. What it hides may be the member's. */
  damage: Refusal | undefined;
  readonly #tools: SearchTools;
  readonly #eraser: RoomEraser;
  readonly #member: string;
  readonly #prefixes: readonly string[];
  readonly #manner: SearchManner & Manner;

  constructor(
    tools: SearchTools,
    { member, prefixes, afterRoom }: Pick<MemberJob, "member" | "prefixes" | "afterRoom">,
    manner: SearchManner,
  ) {
    this.afterRoom = afterRoom;
    this.#tools = tools;
    this.#eraser = new RoomEraser(tools.storage, tools.writer, tools.conf);
    this.#member = member;
    this.#prefixes = prefixes;
    this.#manner = {
      ...manner,
      pace: { turn: () => nextTurn().then(() => manner.signal.throwIfAborted()) },
      counted: (part) => {
        this.erased = sum(this.erased, part);
      },
    };
  }

  async run(): Promise<void> {
    for (let more = true; more; ) {
      const query = { after: this.afterRoom, limit: ROOMS_PER_LISTING };
      const rooms = await listUnder(this.#tools.storage, this.#prefixes, query);
      await this.#searchRooms(rooms.map(({ name }) => name));
      more = rooms.length === ROOMS_PER_LISTING;
    }
  }

  /** After a failure it starts no more rooms, and throws once the others have ended. */
  async #searchRooms(names: readonly string[]): Promise<void> {
    const failures: unknown[] = [];
    await pLimit(ROOMS_AT_ONCE).map(names, async (name) => {
      if (failures.length > 0) return;
      await this.#searchDespiteRivals(name).catch((error: unknown) => failures.push(error));
    });
    if (failures.length > 0) throw failures[0];
    this.afterRoom = names.at(-1) ?? this.afterRoom;
  }

  /** A room that is destroyed meanwhile is done with. One that a trim or a rival cuts into is searched again. */
  async #searchDespiteRivals(name: string): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        await this.#searchRoom(name);
        return;
      } catch (error) {
        if (isRefusal(error, "CHAT_RETRY") && attempt < this.#tools.conf.commit_attempts_max) continue;
        if (isRefusal(error, "STORE_CORRUPT")) this.damage ??= error;
        else if (!isRefusal(error, "ROOM_NOT_FOUND")) throw error;
        return;
      }
    }
  }

  async #searchRoom(name: string): Promise<void> {
    const { storage, writer, conf } = this.#tools;
    const manner = this.#manner;
    await manner.pace.turn("bulk");
    let room = await liveRoom(storage, name);
    if (!room) return;
    const { state } = room;
    const countedEdits = new Set<number>();
    let changed = false;
    for (
      let seq = state.firstSeq;
      room && seq <= state.headSeq;
      seq = Math.max(seq, room?.state.firstSeq ?? 0)
    ) {
      const view = room;
      const { messages: sent, damage } = await intactMessages(
        (toSeq) => view.sentBy(this.#member, seq, toSeq, conf.page_bytes_max),
        seq,
        Math.min(state.headSeq, seq + MESSAGES_PER_TURN - 1),
      );
      this.damage ??= damage;
      const seqs = sent.flatMap((isOwn, index) => (isOwn ? [seq + index] : []));
      seq += sent.length + (damage ? 1 : 0);
      if (seqs.length > 0) {
        await manner.beforeWrite?.();
        await this.#eraser.erase(name, state, seqs, manner, countedEdits);
        changed = true;
      }
      await manner.pace.turn("bulk");
      room = await liveRoom(storage, name, state.version);
      if (room?.state.incarnation !== state.incarnation) room = undefined;
    }
    // The cursor goes last, so that the member's own inbox is still told of the erased messages.
    if (room && (await room.cursor(this.#member))) {
      const others = (await joinedMembers(room, 3)).filter((member) => member !== this.#member);
      const report = [this.emptiedRooms, this.loneMemberRooms][others.length];
      await manner.beforeWrite?.();
      if (!manner.dryRun) await writer.run(name, eraseCursor(name, this.#member));
      if (report && report.length < conf.page_size_max) report.push(name);
      changed = true;
    }
    this.searchedRooms++;
    if (changed) this.changedRooms++;
  }
}
