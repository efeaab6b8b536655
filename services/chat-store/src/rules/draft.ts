import { invalidField, Refusal } from "@postroom/shared/refusal";
import { checkBudget, checkWithinHead, type Limits } from "./checks.js";
import { CursorDraft } from "./cursor-draft.js";
import { isErased, newRoom } from "./erasure.js";
import { LinkDraft } from "./link-draft.js";
import { linkedSeq, linkField, linksTo, NO_LINKS, subjectOf, type Target } from "./links.js";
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
  countMessage,
  type RoomChange,
  roomClosed,
  roomExists,
  roomNotFound,
  scopedKey,
  type Tombstone,
} from "./room.js";
import { type NextState, type RoomState, successor } from "./room-state.js";

const NONE = [] as const;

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
  #tombstones: Tombstone[] | undefined;
  #metadata: Uint8Array | undefined;
  #links: LinkDraft | undefined;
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
      cursors: this.#cursors ? [...this.#cursors.changed.values()] : NONE,
      tombstones: this.#tombstones ?? NONE,
      joinedOrLeft: this.#cursors?.joinedOrLeft ?? NONE,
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

  open({ members, metadata, openKey, retentionMs = 0 }: Opening): RoomState {
    const found = this.#next ?? this.#base;
    if (found && !found.destroyed) {
      if (openKey === 0 || openKey !== found.openKey) throw roomExists(this.#room);
      return { ...found };
    }
    if (openKey !== 0 && openKey === found?.openKey) throw openedBefore(this.#room);
    this.cursors.checkFounders(members);
    const next = successor(newRoom(this.#nowMs, this.#base));
    next.openKey = openKey;
    next.retentionMs = retentionMs;
    next.membersOnly = members.length > 0;
    this.#next = next;
    for (const member of members) this.cursors.join({ member }, undefined);
    if (metadata.length > 0) this.#setMetadata(metadata);
    return { ...this.#next };
  }

  /** `storedMetadata` is undefined if it cannot be read. */
  update(
    { metadata, expectedMetadata, bytesCliff, msgsCliff, membersOnly, retentionMs }: Update,
    storedMetadata: Uint8Array | undefined,
  ): RoomState {
    const state = this.#existing();
    const before = this.#metadata ?? storedMetadata;
    const holds = (bytes: Uint8Array): boolean => before !== undefined && Buffer.compare(before, bytes) === 0;
    if (expectedMetadata && !holds(expectedMetadata))
      throw new Refusal("CHAT_RETRY", "expected_metadata is not the room's metadata", { room: this.#room });
    if (metadata && !holds(metadata)) this.#setMetadata(metadata);
    if (retentionMs !== undefined && retentionMs !== state.retentionMs)
      this.#edit().retentionMs = retentionMs;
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
    const { kind, sender, body, key, silent, mentions, expectedHead } = append;
    const links = linkedSeq(append) > 0 ? this.#linkDraft() : undefined;
    const named = links?.target(append, stored?.link);
    const drafted = this.#draftedWithKeyOf(append);
    const first = drafted ? firstUse(drafted, append, named, state) : stored?.first;
    if (first) return answerToRepeat(room, state, key, first);
    if (append.mustBeIn || state.leftCount > 0) this.#checkSender(append, stored?.cursor);
    if (state.closed) throw roomClosed(room);
    if (expectedHead !== undefined && expectedHead !== state.headSeq) {
      const problem = `expected_head is ${expectedHead}, but the head is ${state.headSeq}`;
      throw new Refusal("CHAT_RETRY", problem, { room, head: state.headSeq });
    }
    if (links && append.mustBeIn) this.#checkVisible(append, named, stored?.cursor);
    const target = links?.checkTarget(append, named, state);
    const standing =
      target && append.reactsToSeq > 0 && links?.standingReaction(append, target, stored?.link);
    if (standing) return { seq: standing.seq, epochMs: standing.epochMs, duplicate: true };
    checkBudget(room, state, body.length, this.#limits);

    const seq = state.headSeq + 1;
    const epochMs = Math.max(this.#nowMs, state.headEpochMs);
    const { replacesSeq, parentSeq, reactsToSeq } = target ? linksTo(target, append) : NO_LINKS;
    const message = {
      seq,
      epochMs,
      kind,
      sender,
      body,
      key,
      silent,
      replacesSeq,
      parentSeq,
      reactsToSeq,
      mentions,
    };
    if (target) links?.add(message, target, stored?.link);
    this.#messages.push(message);
    countMessage(this.#edit(), message);
    return { seq, epochMs, duplicate: false };
  }

  /**
   * The edits of a message go with it, even if the message itself has been trimmed. Its reactions stay in the log: there
   * may be any number, and one commit could not take them all.
   */
  delete(seq: number, stored: DeleteFacts | undefined, asMember?: string): { alreadyDeleted: boolean } {
    const state = this.#existing();
    if (asMember !== undefined) this.#checkOwner(asMember, seq, stored);
    checkWithinHead("seq", seq, state);
    const draftedEdits = this.#links?.editLists.get(seq)?.edits.filter((edit) => this.#drafted(edit)) ?? [];
    const own = seq < state.firstSeq || stored?.deleted ? [] : [seq];
    const going = [...own, ...(stored?.edits ?? []), ...draftedEdits].filter(
      (one) => !this.#deletedSeqs?.has(one),
    );
    for (const one of going) {
      this.#deletedSeqs ??= new Set();
      this.#deletedSeqs.add(one);
      this.#tombstones ??= [];
      this.#tombstones.push({ seq: one, headSeq: state.headSeq, index: this.#edit().deletedCount++ });
    }
    return { alreadyDeleted: going.length === 0 };
  }

  #checkSender({ sender: member, mustBeIn }: Append, stored: Cursor | undefined): void {
    if (!maySend({ member, mustBeIn }, this.#cursor(member, stored))) throw notAMember(this.#room, member);
  }

  /** It comes before the other checks of a target, whose refusals would tell of a hidden message. */
  #checkVisible(append: Append, target: Target | undefined, stored: Cursor | undefined): void {
    if (target && isHidden(subjectOf({ ...target, replacesSeq: 0 }), this.#cursor(append.sender, stored)))
      throw invalidField(
        linkField(append),
        `is ${linkedSeq(append)}, which is from before the member joined`,
      );
  }

  #cursor(member: string, stored: Cursor | undefined): Cursor | undefined {
    return this.#cursors?.changed.get(member) ?? stored;
  }

  #checkOwner(member: string, seq: number, stored: DeleteFacts | undefined): void {
    const cursor = this.#cursor(member, stored?.cursor);
    if (!cursor?.joined) throw notAMember(this.#room, member);
    const message = this.#drafted(seq) ?? stored?.message;
    if (message && message.sender !== member && !isErased(message))
      throw forbidden(member, `delete seq ${seq}`);
  }

  #details(): ChangeDetails | undefined {
    const editLists = this.#links?.editLists.size ? [...this.#links.editLists.values()] : undefined;
    const mutedOnly = this.#cursors?.mutedOnly.size ? [...this.#cursors.mutedOnly] : undefined;
    if (!this.#metadata && !editLists && !mutedOnly) return undefined;
    return {
      ...(this.#metadata && { metadata: Buffer.from(this.#metadata).toString("base64") }),
      ...(editLists && { editLists }),
      ...(mutedOnly && { mutedOnly }),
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

  #linkDraft(): LinkDraft {
    this.#links ??= new LinkDraft(
      this.#room,
      { message: (seq) => this.#drafted(seq), isDeleted: (seq) => this.#deletedSeqs?.has(seq) === true },
      this.#limits,
    );
    return this.#links;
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
