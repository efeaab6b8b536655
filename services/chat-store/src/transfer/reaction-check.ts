import { BadLine } from "@postroom/server/line-splitter";
import type { Call } from "@postroom/server/rpc/handlers";
import { limitReached } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import { ownSeqOf } from "../read/links.js";
import { bodyKey } from "../rules/links.js";
import type { ChatMessage } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import { refusalAt } from "./lines.js";
import { SeqSet } from "./seq-set.js";

const ROWS_PER_TURN = 200;
const SEQS_PER_BLOCK = 128;

type Limits = Pick<ChatConf, "reaction_bodies_max" | "page_bytes_max">;

/**
 * Finds two reactions that stand and are alike, and a message with reactions of too many bodies. Only a file's end says
 * which were taken back, and there may be too many to keep. So it keeps those of one step, which clears most targets.
 * The other targets are in doubt, and their reactions are looked up in the staged room.
 */
export class ReactionCheck {
  readonly #limits: Limits;
  /** The senders in this step, by target and then by `bodyKey`. */
  readonly #step = new Map<number, Map<string, Set<string>>>();
  readonly #targets = new SeqSet();
  readonly #inDoubt = new SeqSet();
  /** The reactions to the targets in doubt are among these seqs. */
  #firstSeq = Infinity;
  #lastSeq = 0;
  /** Each reaction's line, in blocks of seqs. */
  readonly #lines = new Map<number, Uint32Array>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get needsStagedRoom(): boolean {
    return this.#lastSeq > 0;
  }

  /** Takes a reaction that is not erased, to a message of the file. */
  add({ seq, sender, body, reactsToSeq: target }: ChatMessage, line: number): void {
    const block = Math.floor(seq / SEQS_PER_BLOCK);
    const lines = this.#lines.get(block) ?? new Uint32Array(SEQS_PER_BLOCK);
    lines[seq % SEQS_PER_BLOCK] = line;
    this.#lines.set(block, lines);

    const spansSteps = this.#targets.has(target) && !this.#step.has(target);
    const bodies = this.#step.get(target) ?? new Map<string, Set<string>>();
    const key = bodyKey(body);
    const senders = bodies.get(key) ?? new Set();
    const repeats = senders.has(sender);
    this.#step.set(target, bodies.set(key, senders.add(sender)));
    this.#targets.add(target);
    if (spansSteps || repeats || bodies.size > this.#limits.reaction_bodies_max) this.#inDoubt.add(target);
    if (!this.#inDoubt.has(target)) return;
    this.#firstSeq = Math.min(this.#firstSeq, target + 1);
    this.#lastSeq = seq;
  }

  endStep(): void {
    this.#step.clear();
  }

  /** `staged` has the whole file. */
  async check(staged: RoomView, pace: Pick<Call, "turn">): Promise<void> {
    const counted = new SeqSet();
    for await (const page of this.#standing(staged, pace)) {
      // The bodies come first, as their limit bounds the size of the other answers.
      const targets = [...new Set(page.map(({ reactsToSeq }) => reactsToSeq))].filter(
        (seq) => !counted.has(seq),
      );
      const counts = await Promise.all(targets.map((target) => staged.reactions(target, "")));
      for (const [at, target] of targets.entries()) {
        if (Number(counts[at]?.length) > this.#limits.reaction_bodies_max)
          await this.#refuseFirstPastLimit(staged, target, pace);
        counted.add(target);
      }
      const ownSeqs = await Promise.all(page.map((reaction) => ownSeqOf(staged, reaction)));
      for (const [at, { seq }] of page.entries()) {
        const other = ownSeqs[at];
        if (!other || other === seq) continue;
        const problem = `seq ${Math.min(seq, other)} is the same reaction, and neither has a del line`;
        throw refusalAt(this.#lineOf(Math.max(seq, other)), new BadLine(problem));
      }
    }
  }

  async #refuseFirstPastLimit(staged: RoomView, target: number, pace: Pick<Call, "turn">): Promise<void> {
    const { reaction_bodies_max: limit } = this.#limits;
    const bodies = new Set<string>();
    for await (const page of this.#standing(staged, pace)) {
      for (const { seq, body, reactsToSeq } of page) {
        if (reactsToSeq !== target || bodies.add(bodyKey(body)).size <= limit) continue;
        const problem = `seq ${target} has reactions of too many bodies`;
        throw refusalAt(this.#lineOf(seq), limitReached("reaction_bodies_max", limit, problem));
      }
    }
  }

  /** The undeleted reactions to the targets in doubt, in order. */
  async *#standing(staged: RoomView, pace: Pick<Call, "turn">): AsyncGenerator<ChatMessage[], void> {
    for (let fromSeq = this.#firstSeq; fromSeq <= this.#lastSeq; ) {
      await pace.turn("bulk");
      const toSeq = Math.min(this.#lastSeq, fromSeq + ROWS_PER_TURN - 1);
      const [messages, undeleted] = await Promise.all([
        staged.messages(fromSeq, toSeq, this.#limits.page_bytes_max),
        staged.undeletedSeqs(fromSeq, toSeq, ROWS_PER_TURN).then((seqs) => new Set(seqs)),
      ]);
      yield messages.filter(({ seq, reactsToSeq }) => this.#inDoubt.has(reactsToSeq) && undeleted.has(seq));
      fromSeq += messages.length;
    }
  }

  #lineOf(seq: number): number {
    return this.#lines.get(Math.floor(seq / SEQS_PER_BLOCK))?.[seq % SEQS_PER_BLOCK] ?? 0;
  }
}
