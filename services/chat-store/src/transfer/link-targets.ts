import { BadLine } from "@postroom/server/line-splitter";
import { linkedSeq } from "../rules/links.js";
import type { ChatMessage } from "../rules/room.js";
import { BadEarlierLine, type Given } from "./lines.js";
import { SeqSet } from "./seq-set.js";

/** Which of a file's messages are edits, replies or reactions, and so may not be named by a later one. */
export class LinkTargets {
  readonly #edits = new SeqSet();
  readonly #replies = new SeqSet();
  readonly #reactions = new SeqSet();
  #lowest: Given = { value: Infinity, line: 0 };

  add(message: ChatMessage, line: number): void {
    const { seq, replacesSeq, parentSeq } = message;
    const target = linkedSeq(message);
    if (this.#edits.has(target)) throw new BadLine(`seq ${target} is an edit itself, so it is no original`);
    if (this.#reactions.has(target)) throw new BadLine(`seq ${target} is a reaction, which nothing may name`);
    if (parentSeq > 0 && this.#replies.has(target))
      throw new BadLine(`seq ${target} is a reply itself; name the first message of its thread`);
    if (replacesSeq > 0) this.#edits.add(seq);
    else (parentSeq > 0 ? this.#replies : this.#reactions).add(seq);
    if (target < this.#lowest.value) this.#lowest = { value: target, line };
  }

  check(openedSeq: number): void {
    const { value, line } = this.#lowest;
    if (value <= openedSeq) throw new BadEarlierLine(line, `seq ${value} was in a destroyed room`);
  }
}
