import { setImmediate as nextTurn } from "node:timers/promises";
import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import { existingRoom, sameRoom } from "../read/existing-room.js";
import type { MemberJob } from "../rules/member-jobs.js";
import type { ChatStorage } from "../storage/storage.js";
import { eraseCursor, eraseMentions, joinedMembers } from "../write/erasing-commands.js";
import type { Writer } from "../write/writer.js";
import { MemberWalk, roomsOfMember } from "./member-walk.js";
import { type Manner, NOTHING, RoomEraser, sum } from "./room-eraser.js";

const ROOMS_AT_ONCE = 8;
const MENTIONS_PER_COMMIT = 256;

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

/** Goes through the rooms that a member's traces lead to, in order, and erases it from each. */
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
    const { storage } = this.#tools;
    for await (const names of roomsOfMember(storage, this.#member, this.#prefixes, this.afterRoom)) {
      await inParallel(names, ROOMS_AT_ONCE, (name) => this.#searchDespiteRivals(name));
      this.afterRoom = names.at(-1) ?? this.afterRoom;
    }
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
    const start = await existingRoom(storage, name);
    const { state } = start;
    const countedEdits = new Set<number>();
    let changed = false;
    for (const walk = new MemberWalk(storage, this.#member, start); !walk.done; ) {
      const { sent, mentionSeqs, damage, advance } = await walk.step(conf.page_bytes_max);
      this.damage ??= damage;
      if (sent.length + mentionSeqs.length > 0) {
        await manner.beforeWrite?.();
        const sentSeqs = sent.map(({ seq }) => seq);
        await this.#eraser.erase(name, state, sentSeqs, manner, countedEdits);
        if (!manner.dryRun) await this.#eraseMentions(name, state.incarnation, mentionSeqs);
        changed = true;
      }
      advance();
      await manner.pace.turn("bulk");
    }
    const room = await sameRoom(storage, name, state);
    // The cursor goes last, so that the member's own inbox is still told of the erased messages.
    if (await room.cursor(this.#member)) {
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

  async #eraseMentions(name: string, incarnation: number, seqs: readonly number[]): Promise<void> {
    for (let at = 0; at < seqs.length; at += MENTIONS_PER_COMMIT) {
      const part = seqs.slice(at, at + MENTIONS_PER_COMMIT);
      await this.#tools.writer.run(name, eraseMentions(name, incarnation, this.#member, part));
    }
  }
}
