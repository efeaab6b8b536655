import { invalidField, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { checkBudget, checkWithinHead, type Limits } from "./checks.js";
import { CursorDraft } from "./cursor-draft.js";
import { checkEdit, type EditTarget, originalOf, withEdit } from "./edits.js";
import { isErased, newRoom } from "./erasure.js";
import { forbidden, isHidden, maySend, notAMember } from "./membership.js";
import {
  type Append,
  type Appended,
  type AppendFacts,
  answerToRepeat,
  type DeleteFacts,
  firstUse,
  type Opening,
  openedBefore,
  type Update,
} from "./requests.js";
import {
  type ChangeDetails,
  type ChatMessage,
  type Cursor,
  type EditList,
  type NextState,
  type RoomChange,
  type RoomState,
  roomExists,
  roomNotFound,
  scopedKey,
  successor,
  type Tombstone,
} from "./room.js";

/**
 * The rules of a room. Commands are decided one after another, each seeing those before it, and add up
 * to one change. What a command needs from the store is passed in. One that throws has changed nothing.
 */
export class RoomDraft {
  readonly #room: string;
  readonly #nowMs: number;
  readonly #limits: Limits;
  readonly #base: RoomState | undefined;
  readonly #fullInboxes: ReadonlySet<string> | undefined;
  /** The next version's counters, from the first command that changes anything. */
  #next: NextState | undefined;
  readonly #messages: ChatMessage[] = [];
  readonly #tombstones: Tombstone[] = [];
  #metadata: Uint8Array | undefined;
  /** By original. */
  #editLists: Map<number, EditList> | undefined;
  #deletedSeqs: Set<number> | undefined;
  #adopted: RoomChange | undefined;
  #byKey: Map<string, ChatMessage> | undefined;
  #cursors: CursorDraft | undefined;

  /** `fullInboxes` are members that are known to have no place for another room. */
  constructor(
    room: string,
    base: RoomState | undefined,
    nowMs: number,
    limits: Limits,
    fullInboxes?: ReadonlySet<string>,
  ) {
    this.#fullInboxes = fullInboxes;
    this.#room = room;
    this.#nowMs = nowMs;
    this.#limits = limits;
    this.#base = base;
  }

  /** What must be committed before any of the answers is given, if anything. */
  change(): RoomChange | undefined {
    if (!this.#next) return this.#adopted;
    return {
      room: this.#room,
      state: this.#next,
      messages: this.#messages,
      cursors: this.#cursors ? [...this.#cursors.changed.values()] : [],
      tombstones: this.#tombstones,
      joinedOrLeft: this.#cursors?.joinedOrLeft ?? [],
      details: this.#details(),
    };
  }

  /** Decides joins, leaves and receipts. Most drafts have none, so it is made late. */
  get cursors(): CursorDraft {
    this.#cursors ??= new CursorDraft(
      this.#room,
      { current: () => this.#existing(), edit: () => this.#edit() },
      this.#limits,
      this.#fullInboxes,
    );
    return this.#cursors;
  }

  /** Takes a change that was decided outside the draft. The draft must get no other command. */
  adopt(change: RoomChange): void {
    this.#adopted = change;
  }

  open({ members, metadata, openKey }: Opening): RoomState {
    const found = this.#next ?? this.#base;
    if (found && !found.destroyed) {
      if (openKey === 0 || openKey !== found.openKey) throw roomExists(this.#room);
      return { ...found };
    }
    if (openKey !== 0 && openKey === found?.openKey) throw openedBefore(this.#room);
    this.cursors.checkFounders(members);
    const next = successor(newRoom(this.#nowMs, this.#base));
    next.openKey = openKey;
    next.membersOnly = members.length > 0;
    this.#next = next;
    for (const member of members) this.cursors.join({ member }, undefined);
    if (metadata.length > 0) this.#setMetadata(metadata);
    return { ...this.#next };
  }

  /** `storedMetadata` is undefined if it cannot be read. */
  update(
    { metadata, bytesCliff, msgsCliff, membersOnly }: Update,
    storedMetadata: Uint8Array | undefined,
  ): RoomState {
    const state = this.#existing();
    const before = this.#metadata ?? storedMetadata;
    if (metadata && !(before && Buffer.compare(before, metadata) === 0)) this.#setMetadata(metadata);
    if (bytesCliff !== undefined && bytesCliff !== state.bytesCliff) this.#edit().bytesCliff = bytesCliff;
    if (msgsCliff !== undefined && msgsCliff !== state.msgsCliff) this.#edit().msgsCliff = msgsCliff;
    if (membersOnly !== undefined && membersOnly !== state.membersOnly) {
      this.#edit().membersOnly = membersOnly;
      this.#edit().membershipChanges++;
    }
    return { ...this.#existing() };
  }

  setClosed(closed: boolean): RoomState {
    if (this.#existing().closed !== closed) this.#edit().closed = closed;
    return { ...this.#existing() };
  }

  append(append: Append, stored: AppendFacts | undefined): Appended {
    const room = this.#room;
    const state = this.#existing();
    const { kind, sender, body, key, silent, expectedHead } = append;
    const target = append.replacesSeq > 0 ? this.#target(append.replacesSeq, stored?.target) : undefined;
    const drafted = this.#draftedWithKeyOf(append);
    const first = drafted ? firstUse(drafted, append, target) : stored?.first;
    if (first) return answerToRepeat(room, state, key, first);
    if (append.mustBeIn || state.leftCount > 0) this.#checkSender(append, stored?.cursor, target);
    if (state.closed) throw new Refusal("ROOM_CLOSED", `the room ${quote(room)} is closed`, { room });
    if (expectedHead !== undefined && expectedHead !== state.headSeq) {
      const problem = `expected_head is ${expectedHead}, but the head is ${state.headSeq}`;
      throw new Refusal("CHAT_RETRY", problem, { room, head: state.headSeq });
    }
    const seq = state.headSeq + 1;
    const list = append.replacesSeq > 0 ? this.#listWithEdit(append, seq, target) : undefined;
    checkBudget(room, state, body.length, this.#limits);

    const epochMs = Math.max(this.#nowMs, state.headEpochMs);
    this.#messages.push({ seq, epochMs, kind, sender, body, key, silent, replacesSeq: list?.seq ?? 0 });
    if (list) {
      this.#editLists ??= new Map();
      this.#editLists.set(list.seq, list);
    }
    const next = this.#edit();
    next.headSeq = seq;
    next.headEpochMs = epochMs;
    next.bodyBytes += body.length;
    if (silent) next.silentCount++;
    else next.lastMessageMs = epochMs;
    return { seq, epochMs, duplicate: false };
  }

  /** The edits of a message go with it, even if the message itself has been trimmed. */
  delete(seq: number, stored: DeleteFacts | undefined, asMember?: string): { alreadyDeleted: boolean } {
    const state = this.#existing();
    if (asMember !== undefined) this.#checkOwner(asMember, seq, stored);
    checkWithinHead("seq", seq, state);
    const draftedEdits = this.#editLists?.get(seq)?.edits.filter((edit) => this.#drafted(edit)) ?? [];
    const own = seq < state.firstSeq || stored?.deleted ? [] : [seq];
    const going = [...own, ...(stored?.edits ?? []), ...draftedEdits].filter(
      (one) => !this.#deletedSeqs?.has(one),
    );
    for (const one of going) {
      this.#deletedSeqs ??= new Set();
      this.#deletedSeqs.add(one);
      this.#tombstones.push({ seq: one, headSeq: state.headSeq, index: this.#edit().deletedCount++ });
    }
    return { alreadyDeleted: going.length === 0 };
  }

  #checkSender(append: Append, stored: Cursor | undefined, target: EditTarget | undefined): void {
    const { sender: member, mustBeIn, replacesSeq } = append;
    const cursor = this.#cursors?.changed.get(member) ?? stored;
    if (!maySend({ member, mustBeIn }, cursor)) throw notAMember(this.#room, member);
    if (mustBeIn && target && isHidden(target.list.seq, cursor))
      throw invalidField("replaces_seq", `is ${replacesSeq}, which is from before the member joined`);
  }

  #checkOwner(member: string, seq: number, stored: DeleteFacts | undefined): void {
    const cursor = this.#cursors?.changed.get(member) ?? stored?.cursor;
    if (!cursor?.joined) throw notAMember(this.#room, member);
    const message = this.#drafted(seq) ?? stored?.message;
    if (message && message.sender !== member && !isErased(message))
      throw forbidden(member, `delete seq ${seq}`);
  }

  #details(): ChangeDetails | undefined {
    if (!this.#metadata && !this.#editLists) return undefined;
    return {
      ...(this.#metadata && { metadata: Buffer.from(this.#metadata).toString("base64") }),
      ...(this.#editLists && { editLists: [...this.#editLists.values()] }),
    };
  }

  #setMetadata(metadata: Uint8Array): void {
    const next = this.#edit();
    next.metadataBytes = metadata.length;
    next.metadataChanges++;
    this.#metadata = metadata;
  }

  #drafted(seq: number): ChatMessage | undefined {
    return this.#messages[seq - (this.#base?.headSeq ?? 0) - 1];
  }

  /** The message that an edit names, as the commands before it have left it. */
  #target(seq: number, stored: EditTarget | undefined): EditTarget | undefined {
    const drafted = this.#drafted(seq);
    const found = drafted
      ? { sender: drafted.sender, deleted: false, list: { seq: originalOf(drafted), edits: [] } }
      : stored;
    if (!found) return undefined;
    const deleted = found.deleted || this.#deletedSeqs?.has(seq) === true;
    return { sender: found.sender, deleted, list: this.#editLists?.get(found.list.seq) ?? found.list };
  }

  #listWithEdit({ replacesSeq, sender }: Append, seq: number, target: EditTarget | undefined): EditList {
    const state = this.#existing();
    checkWithinHead("replaces_seq", replacesSeq, state);
    const list = checkEdit(replacesSeq, target, sender, state.firstSeq);
    return withEdit(list, seq, this.#limits.message_edits_max);
  }

  #existing(): RoomState {
    const state = this.#next ?? this.#base;
    if (!state || state.destroyed) throw roomNotFound(this.#room);
    return state;
  }

  #edit(): NextState {
    this.#next ??= successor(this.#existing());
    return this.#next;
  }

  /**
   * Finds an earlier append of this draft with the same key. Most drafts have one append, so the index is
   * built late.
   */
  #draftedWithKeyOf(append: Append): ChatMessage | undefined {
    const previous = this.#messages.at(-1);
    if (previous?.key) {
      this.#byKey ??= new Map();
      this.#byKey.set(scopedKey(previous), previous);
    }
    return append.key === "" ? undefined : this.#byKey?.get(scopedKey(append));
  }
}
