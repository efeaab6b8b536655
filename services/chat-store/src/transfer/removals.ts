import { BadLine } from "@postroom/server/line-splitter";
import { BadEarlierLine, checkWithinFile, type Given } from "./lines.js";
import { SeqSet } from "./seq-set.js";

/** Which of a file's messages are deleted or erased, so that they can be checked against each other at its end. */
export class Removals {
  readonly #deleted = new SeqSet();
  readonly #erased = new SeqSet();
  #latestDeletion: Given = { value: 0, line: 0 };
  /** For each edit, three numbers: its seq, its original's, and its line. */
  readonly #edits: number[] = [];

  addTombstone(seq: number, headSeq: number, line: number): void {
    if (this.#deleted.has(seq)) throw new BadLine(`seq ${seq} is deleted twice`);
    this.#deleted.add(seq);
    if (headSeq > this.#latestDeletion.value) this.#latestDeletion = { value: headSeq, line };
  }

  addErased(seq: number): void {
    this.#erased.add(seq);
  }

  addEdit(seq: number, originalSeq: number, line: number): void {
    this.#edits.push(seq, originalSeq, line);
  }

  check(headSeq: number): void {
    checkWithinFile("the tombstone's head", this.#latestDeletion, headSeq);
    const undeleted = this.#erased.findOutside(this.#deleted);
    if (undeleted)
      throw new BadLine(`seq ${undeleted} has no sender, so it is erased, but it has no del line`);
    for (let at = 0; at < this.#edits.length; at += 3) {
      const [seq = 0, original = 0, line = 0] = this.#edits.slice(at, at + 3);
      if (this.#deleted.has(original) && !this.#deleted.has(seq))
        throw new BadEarlierLine(line, `seq ${original} is deleted, and its edit is not`);
      if (this.#erased.has(original) && !this.#erased.has(seq))
        throw new BadEarlierLine(line, `seq ${original} is erased, and its edit is not`);
    }
  }
}
