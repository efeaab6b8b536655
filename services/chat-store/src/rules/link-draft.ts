import { invalidField, limitReached, Refusal } from "@postroom/shared/refusal";
import { type Content, checkWithinHead, type Limits } from "./checks.js";
import { bodyKey, type LinkFacts, linkedSeq, linkField, type Target, withEdit } from "./links.js";
import type { ChatMessage, EditList } from "./room.js";
import type { RoomState } from "./room-state.js";

/** What the commands of a draft have done so far. */
export interface Drafted {
  message(seq: number): ChatMessage | undefined;
  isDeleted(seq: number): boolean;
}

/** The part of a `RoomDraft` that decides what an edit, a reply or a reaction may name. */
export class LinkDraft {
  /** By original. */
  readonly editLists = new Map<number, EditList>();
  /** The targets of the drafted edits, by seq. */
  readonly #edited = new Map<number, Target>();
  /** The drafted reactions, by target and then by `bodyKey`. */
  readonly #reactions = new Map<number, Map<string, ChatMessage[]>>();
  readonly #room: string;
  readonly #drafted: Drafted;
  readonly #limits: Limits;

  constructor(room: string, drafted: Drafted, limits: Limits) {
    this.#room = room;
    this.#drafted = drafted;
    this.#limits = limits;
  }

  /** The target of `content` as the commands before it have left it. Nothing, if it is trimmed or past the head. */
  target(content: Content, stored: LinkFacts | undefined): Target | undefined {
    const seq = linkedSeq(content);
    const named = this.#drafted.message(seq);
    const found = named
      ? (this.#edited.get(named.replacesSeq) ?? { ...named, deleted: false })
      : stored?.target;
    return found && this.#drafted.isDeleted(seq) ? { ...found, deleted: true } : found;
  }

  /** Refuses unless `content` may name its target. */
  checkTarget(content: Content, target: Target | undefined, state: RoomState): Target {
    const [field, seq] = [linkField(content), linkedSeq(content)];
    checkWithinHead(field, seq, state);
    if (!target) throw invalidField(field, `is ${seq}, whose original has been trimmed`);
    if (target.reactsToSeq > 0) throw invalidField(field, `is ${seq}, which is a reaction`);
    // A thread outlasts its first message, and a reply may well cross that one's deletion.
    if (target.deleted && content.parentSeq === 0)
      throw invalidField(field, `is ${seq}, which has been deleted`);
    if (content.replacesSeq > 0 && target.sender !== content.sender)
      throw invalidField(field, `is ${seq}, which another sender sent`);
    return target;
  }

  /** The reaction that `content` repeats, if that has not been taken back. */
  standingReaction(content: Content, target: Target, stored: LinkFacts | undefined): ChatMessage | undefined {
    if (!stored && !this.#drafted.message(target.seq)) {
      const problem = `reacts_to_seq is ${content.reactsToSeq}, an edit that is not stored yet`;
      throw new Refusal("CHAT_RETRY", problem, { room: this.#room });
    }
    const drafted = this.#reactions.get(target.seq)?.get(bodyKey(content.body)) ?? [];
    return [stored?.standing, ...drafted].find(
      (reaction) => reaction?.sender === content.sender && !this.#drafted.isDeleted(reaction.seq),
    );
  }

  /** Takes in a new message, or refuses it if its target has no place for it. */
  add(message: ChatMessage, target: Target, stored: LinkFacts | undefined): void {
    if (message.replacesSeq > 0) this.#addEdit(message, target, stored);
    else if (message.reactsToSeq > 0) this.#addReaction(message, stored);
  }

  #addEdit(edit: ChatMessage, target: Target, stored: LinkFacts | undefined): void {
    const { seq } = target;
    const list = this.editLists.get(seq) ?? { seq, edits: stored?.edits ?? [] };
    this.editLists.set(seq, withEdit(list, edit.seq, this.#limits.message_edits_max));
    this.#edited.set(seq, target);
  }

  #addReaction(reaction: ChatMessage, stored: LinkFacts | undefined): void {
    const { reactsToSeq: seq } = reaction;
    const key = bodyKey(reaction.body);
    const drafted = this.#reactions.get(seq) ?? new Map<string, ChatMessage[]>();
    const bodies = new Set([
      ...(stored?.reactions ?? []).map(({ body }) => bodyKey(body)),
      ...drafted.keys(),
    ]);
    const { reaction_bodies_max: limit } = this.#limits;
    if (!bodies.has(key) && bodies.size >= limit)
      throw limitReached("reaction_bodies_max", limit, `seq ${seq} can take no reaction of a new body`);
    const alike = drafted.get(key) ?? [];
    alike.push(reaction);
    this.#reactions.set(seq, drafted.set(key, alike));
  }
}
