import type { Draft } from "@postroom/server/rpc/handlers";
import { MUTE_MARK } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import type { RoomView } from "../../storage/room-view.js";
import type { Era } from "../era.js";
import type { ChangeKey, CursorChange } from "./cursor-log.js";
import { bytesOfCursors, countThatFit, seesMuteOf } from "./state-frames.js";

/**
 * Sends a subscriber one room's state: the room and every cursor, and from then on those that change. Each is read
 * when its frame is built, so nothing is queued. If the changes are no longer known, every cursor is sent again.
 */
export class StateSender {
  readonly #name: string;
  readonly #member: string;
  readonly #era: Era;
  /** The state in which the room was last sent. */
  #roomSent: RoomState | undefined;
  /** While every cursor is being sent, the member that the next page starts after. */
  #listedThrough: string | undefined = "";
  /** The changes up to here have been sent, or are covered by the listing. */
  #lastChange: ChangeKey;
  /** No frame may show an older version than this, or a cursor could seem to move back. */
  #versionSent: number;
  /** The room has reached this version, though news of it may never come. */
  #versionReached = 0;
  #pastBacklog = false;
  /** The subscriber's own counts reflect the deletions and trims of this state. */
  #counted: RoomState;

  constructor(name: string, member: string, state: RoomState, era: Era) {
    const { version } = state;
    this.#name = name;
    this.#member = member;
    this.#counted = state;
    this.#era = era;
    this.#lastChange = { version };
    this.#versionSent = version;
  }

  /** For a subscriber that has been sent all of this state. */
  static atEndOf(name: string, member: string, state: RoomState, era: Era): StateSender {
    const sender = new StateSender(name, member, state, era);
    sender.#roomSent = state;
    sender.#listedThrough = undefined;
    sender.#pastBacklog = true;
    return sender;
  }

  /** Whether the room and every cursor have been sent once. */
  get pastBacklog(): boolean {
    return this.#pastBacklog;
  }

  /** The oldest version of a view that `next` can use. */
  get versionNeeded(): number {
    return Math.max(this.#versionSent, this.#era.cursorChanges.released(this.#name));
  }

  /** About how much the next frame holds. */
  bytesDue({ cursorCount, metadataBytes }: RoomState): number {
    if (!this.#roomSent) return metadataBytes;
    return bytesOfCursors(this.#name, this.#listedThrough === undefined ? 1 : cursorCount);
  }

  /** Takes the room's version as read after news may have been missed. */
  noteMissedNews({ version }: RoomState): void {
    this.#versionReached = version;
  }

  /** Whether there is something to send now. Changes that are being held do not count. */
  hasMore(state: RoomState): boolean {
    if (this.#roomChanged(state) || this.#countsFell(state)) return true;
    return this.#listedThrough !== undefined || this.#changes(1)?.length !== 0;
  }

  /** Whether `atEndOf(state)` would do as well as this sender. */
  restsAt(state: RoomState): boolean {
    const through = Math.max(this.#lastChange.version, this.#era.cursorChanges.released(this.#name));
    return through >= state.version && this.#versionSent <= state.version && !this.hasMore(state);
  }

  async next(room: RoomView): Promise<Draft | undefined> {
    if (this.#roomChanged(room.state)) return this.#nextRoom(room);
    if (this.#listedThrough !== undefined) return this.#nextPage(room, this.#listedThrough);
    return this.#countsFell(room.state) ? this.#ownCursor(room) : this.#nextChanges(room);
  }

  async #ownCursor(room: RoomView): Promise<Draft> {
    const { state } = room;
    const cursor = this.#member ? await room.cursor(this.#member) : undefined;
    const hasUnread = cursor && cursor.readSeq < state.headSeq;
    const sent = hasUnread ? await this.#era.stateFrames.of(room, [this.#member], state.version) : undefined;
    return {
      reply: sent?.frameFor(this.#member),
      advance: () => {
        this.#counted = state;
        this.#versionSent = Math.max(this.#versionSent, sent?.newestVersion ?? 0);
      },
    };
  }

  async #nextRoom(room: RoomView): Promise<Draft> {
    const { state } = room;
    const reply = await this.#era.stateFrames.room(room);
    return {
      reply,
      advance: () => {
        // A room that changed while it was read may show either state, so it is sent again.
        this.#roomSent = sameSettings(state, room.state) ? state : undefined;
      },
    };
  }

  async #nextPage(room: RoomView, afterMember: string): Promise<Draft> {
    const page = await this.#era.stateFrames.page(room, afterMember, this.#versionSent);
    return {
      reply: page.frameFor(this.#member),
      advance: () => {
        this.#listedThrough = page.full ? page.lastMember : undefined;
        this.#pastBacklog ||= !page.full;
        this.#versionSent = Math.max(this.#versionSent, page.newestVersion);
      },
    };
  }

  async #nextChanges(room: RoomView): Promise<Draft | undefined> {
    const { stateFrames } = this.#era;
    const { version } = room.state;
    // Changes can be released after the view was taken. Those wait for the next view.
    const changes = this.#changes(stateFrames.cursorsMax(room.name))?.filter(
      (change) => change.version <= version,
    );
    if (!changes) return { advance: () => this.#startListing(version) };
    const seen = changes.filter(
      (change) => change.member === memberOf(change) || seesMuteOf(this.#member, memberOf(change)),
    );
    const members = seen.map(memberOf);
    members.length = countThatFit(room.name, members);
    const newest = seen[members.length - 1];
    const sent = newest && (await stateFrames.of(room, members, Math.max(this.#versionSent, newest.version)));
    const last = sent && sent.count < seen.length ? seen[sent.count - 1] : changes.at(-1);
    if (!last) return undefined;
    const [following] = this.#era.cursorChanges.after(this.#name, last, 1) ?? [last];
    return {
      reply: sent?.frameFor(this.#member),
      advance: () => {
        this.#lastChange = following?.version === last.version ? last : { version: last.version };
        this.#versionSent = Math.max(this.#versionSent, sent?.newestVersion ?? 0);
      },
    };
  }

  #startListing(version: number): void {
    this.#listedThrough = "";
    this.#lastChange = { version };
    this.#versionSent = Math.max(this.#versionSent, version);
  }

  /** The next changes to send, or undefined if they are not known. */
  #changes(limit: number): CursorChange[] | undefined {
    const { cursorChanges } = this.#era;
    const released = cursorChanges.released(this.#name);
    const { version, member } = this.#lastChange;
    if (this.#versionReached > Math.max(version, cursorChanges.heard(this.#name))) return undefined;
    if (member === undefined && version >= released) return [];
    return cursorChanges.after(this.#name, this.#lastChange, limit);
  }

  #countsFell({ deletedCount, firstSeq }: RoomState): boolean {
    return deletedCount > this.#counted.deletedCount || firstSeq > this.#counted.firstSeq;
  }

  #roomChanged(state: RoomState): boolean {
    return !this.#roomSent || !sameSettings(this.#roomSent, state);
  }
}

function memberOf({ member }: CursorChange): string {
  return member.startsWith(MUTE_MARK) ? member.slice(MUTE_MARK.length) : member;
}

/** Whether two states differ only in what messages and cursors change. */
function sameSettings(a: RoomState, b: RoomState): boolean {
  return (
    a.closed === b.closed &&
    a.membersOnly === b.membersOnly &&
    a.firstSeq === b.firstSeq &&
    a.metadataChanges === b.metadataChanges &&
    a.bytesCliff === b.bytesCliff &&
    a.msgsCliff === b.msgsCliff &&
    a.retentionMs === b.retentionMs
  );
}
