import { BadLine } from "@postroom/server/line-splitter";
import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { checkContent, checkName, type Limits } from "../rules/checks.js";
import { isErased } from "../rules/erasure.js";
import { linkedSeq } from "../rules/links.js";
import type { ChatMessage } from "../rules/room.js";
import { LINK_FIELDS, type LinkTag, type RowFact } from "./lines.js";

/** The latest row of a file, which the lines that follow it may still add to. */
export class OpenRow {
  readonly #message: { -readonly [Field in keyof ChatMessage]: ChatMessage[Field] };
  readonly #limits: Limits;
  readonly #erased: boolean;
  #hasSilentLine = false;
  #mentions: Set<string> | undefined;

  constructor(message: ChatMessage, limits: Limits) {
    this.#message = { ...message };
    this.#limits = limits;
    this.#erased = isErased(message) && message.body.length === 0;
    checkContent(this.#erased ? { ...message, sender: "-" } : message, limits);
  }

  /** Without its mentions, which only `close` gives. */
  get message(): ChatMessage {
    return this.#message;
  }

  add(fact: RowFact): void {
    const message = this.#message;
    if (fact.tag === "mention") this.#addMention(fact.member);
    else if (fact.tag === "key") {
      if (message.key !== "") throw misplaced(fact);
      message.key = checkName("key", fact.key);
    } else if (fact.tag === "silent") {
      if (this.#hasSilentLine) throw misplaced(fact);
      this.#hasSilentLine = true;
      message.silent ||= fact.silent;
    } else this.#addLink(fact.tag, fact.targetSeq);
    if (message.reactsToSeq > 0 && this.#mentions) throw new BadLine("a reaction has no mentions");
  }

  close(): ChatMessage {
    if (this.#mentions) this.#message.mentions = [...this.#mentions];
    return this.#message;
  }

  #addLink(tag: LinkTag, targetSeq: number): void {
    const message = this.#message;
    if (linkedSeq(message) > 0) throw new BadLine("a row may have only one edit, reply or reaction line");
    if (targetSeq < 1 || targetSeq >= message.seq) throw new BadLine(`the ${tag} must name an earlier seq`);
    message[LINK_FIELDS[tag]] = targetSeq;
    message.silent ||= tag !== "reply";
    if (!this.#erased) checkContent(message, this.#limits);
  }

  #addMention(member: string): void {
    const { message_mentions_max: limit } = this.#limits;
    if (this.#erased) throw new BadLine("an erased row has no mentions");
    this.#mentions ??= new Set();
    if (this.#mentions.has(member)) throw new BadLine(`the row already mentions ${quote(member)}`);
    if (this.#mentions.add(checkName("mentions", member)).size > limit)
      throw limitReached("message_mentions_max", limit, "the row mentions too many members");
  }
}

export function misplaced({ tag, seq }: RowFact): BadLine {
  return new BadLine(`this ${tag} line must come once, straight after the row of seq ${seq}`);
}
