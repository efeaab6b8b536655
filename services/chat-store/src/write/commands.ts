import { editsOf, linkFacts, messageAt } from "../read/links.js";
import type { RoomDraft } from "../rules/draft.js";
import { type LinkFacts, linkedSeq, type Target } from "../rules/links.js";
import type { Caller, Joining } from "../rules/membership.js";
import {
  type Append,
  type Appended,
  type AppendFacts,
  type DeleteFacts,
  type FirstUse,
  firstUse,
  type MemberUpdate,
  type Opening,
  type Receipt,
  type Update,
} from "../rules/requests.js";
import { type ChatMessage, type Cursor, scopedKey } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { unlessDamaged } from "../storage/damage.js";
import { andThen, type Eventual } from "../storage/eventual.js";
import type { RoomView } from "../storage/room-view.js";

const MENTION_BYTES = 128;

/** A write to one room: first load what the rules must know, then decide without waiting. */
export interface Command<Result = unknown, Fact = unknown> {
  /** The `weightOf` the message that it holds, if any. */
  readonly weight?: number;
  /** It shares its commit with no other command. */
  readonly alone?: true;
  /** If `hasty`, it need not look up what the commit checks anyway. */
  load?(room: RoomView, hasty: boolean): Eventual<Fact | undefined>;
  decide(draft: RoomDraft, fact: Fact | undefined): Result;
}

/** A message's body and mentions, counted as bytes. Each mention costs a flush an entry of an index. */
export function weightOf({ body, mentions }: Pick<ChatMessage, "body" | "mentions">): number {
  let bytes = body.length;
  for (const member of mentions) bytes += MENTION_BYTES + member.length;
  return bytes;
}

export class AppendCommand implements Command<Appended, AppendFacts> {
  readonly #append: Append;
  /** The scoped idempotency key, or empty. */
  readonly key: string;

  constructor(append: Append) {
    this.#append = append;
    this.key = append.key && scopedKey(append);
  }

  get weight(): number {
    return weightOf(this.#append);
  }

  load(room: RoomView, hasty: boolean): Eventual<AppendFacts | undefined> {
    const mayRepeat = this.key !== "" && (!hasty || room.mayHoldKey(this.key));
    const needsCursor = this.#append.mustBeIn || room.state.leftCount > 0;
    const reading = needsCursor ? room.cursor(this.#append.sender) : undefined;
    if (mayRepeat || linkedSeq(this.#append) > 0) return this.#findFacts(room, mayRepeat, reading);
    return reading && andThen(reading, (cursor) => ({ cursor, link: undefined, first: undefined }));
  }

  decide(draft: RoomDraft, facts: AppendFacts | undefined): Appended {
    return draft.append(this.#append, facts);
  }

  async #findFacts(
    room: RoomView,
    mayRepeat: boolean,
    reading: Eventual<Cursor | undefined>,
  ): Promise<AppendFacts> {
    const [cursor, link, firstSeq] = await Promise.all([
      reading,
      linkedSeq(this.#append) > 0 ? this.#findLink(room, reading) : undefined,
      mayRepeat ? room.seqOfKey(this.key) : undefined,
    ]);
    const first = firstSeq === undefined ? undefined : await this.#findFirstUse(room, firstSeq, link?.target);
    return { cursor, link, first };
  }

  async #findLink(room: RoomView, reading: Eventual<Cursor | undefined>): Promise<LinkFacts | undefined> {
    const { mustBeIn, parentSeq } = this.#append;
    const hiddenSeq = mustBeIn && parentSeq > 0 ? (await reading)?.hiddenSeq : 0;
    return linkFacts(room, this.#append, hiddenSeq ?? 0);
  }

  async #findFirstUse(
    room: RoomView,
    seq: number,
    target: Target | undefined,
  ): Promise<FirstUse | undefined> {
    // The message was trimmed, so its time is unknown and there is no content to compare.
    if (seq < room.state.firstSeq) return { seq, epochMs: 0, sameContent: true };
    const [message] = await room.messages(seq, seq, 0);
    return message && firstUse(message, this.#append, target, room.state);
  }
}

export function open(opening: Opening): Command<RoomState> {
  return { decide: (draft) => draft.open(opening) };
}

export function update(change: Update): Command<RoomState, Uint8Array> {
  return {
    // Damaged metadata does not refuse the update, so that new metadata can replace it.
    load: (room) => (change.metadata ?? change.expectedMetadata) && room.metadata().catch(unlessDamaged),
    decide: (draft, stored) => draft.update(change, stored),
  };
}

export function setClosed(closed: boolean): Command<RoomState> {
  return { decide: (draft) => draft.setClosed(closed) };
}

export function ack(receipt: Receipt): Command<{ cursor: Cursor; advanced: boolean }, Cursor> {
  return {
    load: (room) => room.cursor(receipt.member),
    decide: (draft, cursor) => draft.cursors.ack(receipt, cursor),
  };
}

export function join(joining: Joining): Command<Cursor, Cursor> {
  return {
    load: (room) => room.cursor(joining.member),
    decide: (draft, cursor) => draft.cursors.join(joining, cursor),
  };
}

export function leave(caller: Caller): Command<Cursor, Cursor> {
  return {
    load: (room) => room.cursor(caller.member),
    decide: (draft, cursor) => draft.cursors.leave(caller, cursor),
  };
}

export function updateMember(change: MemberUpdate): Command<Cursor, Cursor> {
  return {
    load: (room) => room.cursor(change.member),
    decide: (draft, cursor) => draft.cursors.update(change, cursor),
  };
}

export function deleteMessage(
  seq: number,
  asMember?: string,
): Command<{ alreadyDeleted: boolean }, DeleteFacts> {
  return {
    async load(room) {
      const all = await editsOf(room, seq);
      const gone = await Promise.all(all.map((edit) => room.isDeleted(edit)));
      const edits = all.filter((_, index) => !gone[index]);
      // The set of deleted seqs is read even for a seq past the head, which this batch may append. If the set is
      // damaged, the delete is then refused instead of going unrecorded.
      const deleted = await room.isDeleted(seq);
      if (asMember === undefined) return { deleted, edits };
      const [cursor, message] = await Promise.all([room.cursor(asMember), messageAt(room, seq)]);
      return { deleted, edits, cursor, message };
    },
    decide: (draft, facts) => draft.delete(seq, facts, asMember),
  };
}
