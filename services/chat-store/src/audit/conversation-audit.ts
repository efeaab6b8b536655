import { isRefusal } from "@postroom/shared/refusal";
import type { Pace, RoomWalk } from "../read/walk.js";
import { linkedSeq } from "../rules/links.js";
import type { ChatMessage } from "../rules/room.js";
import type { TombstonePlace } from "../storage/room-view.js";
import { CountBalance } from "./count-balance.js";
import { linkProblems } from "./link-problems.js";
import { mentionProblems } from "./mention-problems.js";
import { type Counts, timelineProblems } from "./timeline-problems.js";

const SEQS_PER_TURN = 1000;

interface Findings {
  readonly problems: string[];
  readonly counts: Counts[];
  readonly undeleted: ReadonlySet<number>;
}

/**
 * Holds the indexes of replies, reactions and mentions against the log, a page at a time. They show the room as it is
 * and not at the walk's moment, so what a later append or deletion explains is no problem.
 */
export class ConversationAudit {
  readonly #walk: RoomWalk;
  readonly #pace: Pace;
  readonly #bytesMax: number;
  readonly #balance: CountBalance;
  #metDamage = false;

  constructor(walk: RoomWalk, pace: Pace, bytesMax: number) {
    this.#walk = walk;
    this.#pace = pace;
    this.#bytesMax = bytesMax;
    this.#balance = new CountBalance(walk.state.firstSeq, walk.state.headSeq);
  }

  async problemsIn(page: readonly ChatMessage[]): Promise<string[]> {
    try {
      return page.length > 0 ? await this.#check(page) : [];
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
      this.#metDamage = true;
      // A damaged message is reported when the walk gets to it.
      return error.metadata.seq ? [] : [error.message];
    }
  }

  /** For when every message has been in a page. */
  async *countProblems(): AsyncGenerator<string> {
    if (this.#metDamage || this.#balance.problems().next().done) return;
    for await (const seqs of this.#changedSeqs()) {
      await this.#pace.turn("bulk");
      const room = await this.#walk.view();
      for (const links of await room.links(seqs)) this.#balance.excuse(linkedSeq(links));
    }
    yield* this.#balance.problems();
  }

  async #check(page: readonly ChatMessage[]): Promise<string[]> {
    const { problems, counts, undeleted } = await this.#look(page);
    for (const { seq, parentSeq, reactsToSeq, body } of page) {
      if (!undeleted.has(seq)) continue;
      this.#balance.add(parentSeq, 1);
      this.#balance.add(reactsToSeq, 1, body);
    }
    for (const { seq, replyCount, reactions } of counts) {
      this.#balance.add(seq, -replyCount);
      for (const { body, count } of reactions) this.#balance.add(seq, -count, body);
    }
    if (problems.length === 0) return [];
    // A commit between two reads makes them differ, but not twice in the same way.
    const again = new Set((await this.#look(page)).problems);
    return problems.filter((problem) => again.has(problem));
  }

  async #look(page: readonly ChatMessage[]): Promise<Findings> {
    const room = await this.#walk.view();
    const [firstSeq = 0, lastSeq = 0] = [page[0]?.seq, page.at(-1)?.seq];
    const [undeleted, ofLinks, { problems, counts }] = await Promise.all([
      room.undeletedSeqs(firstSeq, lastSeq, page.length).then((seqs) => new Set(seqs)),
      linkProblems(room, page),
      timelineProblems(room, page, this.#bytesMax),
    ]);
    const ofMentions = await mentionProblems(room, page, undeleted, this.#pace);
    return { problems: [...ofLinks, ...problems, ...ofMentions], counts, undeleted };
  }

  /** The messages that were appended or deleted between the walk's moment and this call. */
  async *#changedSeqs(): AsyncGenerator<number[]> {
    const before = this.#walk.state;
    const { headSeq, deletedCount } = (await this.#walk.view()).state;
    for (let seq = before.headSeq + 1; seq <= headSeq; seq += SEQS_PER_TURN)
      yield Array.from({ length: Math.min(SEQS_PER_TURN, headSeq - seq + 1) }, (_, at) => seq + at);
    let from: TombstonePlace | number | undefined = before.headSeq;
    while (from !== undefined && deletedCount > before.deletedCount) {
      const page = await (await this.#walk.view()).tombstones(from, SEQS_PER_TURN);
      yield page.filter(({ index }) => index >= before.deletedCount).map(({ seq }) => seq);
      const last = page[SEQS_PER_TURN - 1];
      from = last && last.index < deletedCount ? last : undefined;
    }
  }
}
