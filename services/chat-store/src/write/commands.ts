import { editsOf, editTarget } from "../read/edits.js";
import type { RoomDraft } from "../rules/draft.js";
import type { EditTarget } from "../rules/edits.js";
import { roomWasDestroyed } from "../rules/erasure.js";
import {
  type Append,
  type Appended,
  type AppendFacts,
  type DeleteFacts,
  type FirstUse,
  firstUse,
  type Receipt,
  type Update,
} from "../rules/requests.js";
import { type Cursor, type RoomState, scopedKey } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import type { RoomView } from "../storage/room-view.js";

/** A write to one room: first load what the rules must know, then decide without waiting. */
export interface Command<Result = unknown, Fact = unknown> {
  /** The size of the body that it holds, if any. */
  readonly bodyBytes?: number;
  /** It shares its commit with no other command. */
  readonly alone?: true;
  /** If `hasty`, it need not look up what the commit checks anyway. */
  load?(room: RoomView, hasty: boolean): Promise<Fact | undefined> | undefined;
  decide(draft: RoomDraft, fact: Fact | undefined): Result;
}

export class AppendCommand implements Command<Appended, AppendFacts> {
  readonly #append: Append;
  /** The scoped idempotency key, or empty. */
  readonly key: string;

  constructor(append: Append) {
    this.#append = append;
    this.key = append.key && scopedKey(append);
  }

  get bodyBytes(): number {
    return this.#append.body.length;
  }

  load(room: RoomView, hasty: boolean): Promise<AppendFacts> | undefined {
    const mayRepeat = this.key !== "" && (!hasty || room.mayHoldKey(this.key));
    return mayRepeat || this.#append.replacesSeq > 0 ? this.#findFacts(room, mayRepeat) : undefined;
  }

  decide(draft: RoomDraft, facts: AppendFacts | undefined): Appended {
    return draft.append(this.#append, facts);
  }

  async #findFacts(room: RoomView, mayRepeat: boolean): Promise<AppendFacts> {
    const { replacesSeq } = this.#append;
    const target = replacesSeq > 0 ? await editTarget(room, replacesSeq) : undefined;
    return { target, first: mayRepeat ? await this.#findFirstUse(room, target) : undefined };
  }

  async #findFirstUse(room: RoomView, target: EditTarget | undefined): Promise<FirstUse | undefined> {
    const seq = await room.seqOfKey(this.key);
    if (seq === undefined) return undefined;
    // The message was trimmed, so its time is unknown and there is no content to compare.
    if (seq < room.state.firstSeq) return { seq, epochMs: 0, sameContent: true };
    const [message] = await room.messages(seq, seq, 0);
    return message && firstUse(message, this.#append, target);
  }
}

/** Has a command refused if the room is destroyed before it commits. With no incarnation, any room will do. */
export function inIncarnation<Result, Fact>(
  room: string,
  incarnation: number | undefined,
  command: Command<Result, Fact>,
): Command<Result, Fact> {
  if (incarnation === undefined) return command;
  return {
    load: (view, hasty) => command.load?.(view, hasty),
    decide(draft, fact) {
      if (draft.incarnation !== incarnation) throw roomWasDestroyed(room);
      return command.decide(draft, fact);
    },
  };
}

export function open(members: readonly string[] = [], metadata?: Uint8Array): Command<RoomState> {
  return { decide: (draft) => draft.open(members, metadata) };
}

export function update(change: Update): Command<RoomState, Uint8Array> {
  return {
    // Damaged metadata does not refuse the update, so that new metadata can replace it.
    load: (room) => change.metadata && room.metadata().catch(unlessDamaged),
    decide: (draft, stored) => draft.update(change, stored),
  };
}

export function setClosed(closed: boolean): Command<RoomState> {
  return { decide: (draft) => draft.setClosed(closed) };
}

export function ack(receipt: Receipt): Command<{ cursor: Cursor; advanced: boolean }, Cursor> {
  return {
    load: (room) => room.cursor(receipt.member),
    decide: (draft, cursor) => draft.ack(receipt, cursor),
  };
}

export function join(member: string, fromNow: boolean): Command<Cursor, Cursor> {
  return {
    load: (room) => room.cursor(member),
    decide: (draft, cursor) => draft.join(member, fromNow, cursor),
  };
}

export function leave(member: string): Command<Cursor, Cursor> {
  return { load: (room) => room.cursor(member), decide: (draft, cursor) => draft.leave(member, cursor) };
}

export function deleteMessage(seq: number): Command<{ alreadyDeleted: boolean }, DeleteFacts> {
  return {
    async load(room) {
      const all = await editsOf(room, seq);
      const gone = await Promise.all(all.map((edit) => room.isDeleted(edit)));
      const edits = all.filter((_, index) => !gone[index]);
      // The set of deleted seqs is read even for a seq past the head, which this batch may append. If the set is
      // damaged, the delete is then refused instead of going unrecorded.
      return { deleted: await room.isDeleted(seq), edits };
    },
    decide: (draft, facts) => draft.delete(seq, facts),
  };
}
