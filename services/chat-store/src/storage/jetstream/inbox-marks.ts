import { setTimeout as delay } from "node:timers/promises";
import type { Broker } from "@postroom/broker/exchange";
import type { GroupWriter } from "@postroom/broker/jetstream/group-writer";
import { findMessage, type Stored } from "@postroom/broker/jetstream/reads";
import { deleteMessage } from "@postroom/broker/jetstream/writes";
import { isRefusal } from "@postroom/shared/refusal";
import pLimit from "p-limit";
import type { Subjects } from "./subjects.js";

const MARKS_AT_ONCE = 32;
const DOUBTED_MAX = 4096;

/**
 * The messages that list a member's rooms. One is written before a join and deleted after a leave, so an
 * inbox may list a room too many but never too few.
 */
export class InboxMarks {
  readonly #subjects: Subjects;
  readonly #broker: Broker;
  readonly #writes: GroupWriter;
  readonly #marking = pLimit(MARKS_AT_ONCE);
  /** The subjects that `unmarkIfStale` is watching. */
  readonly #doubted = new Set<string>();

  constructor(broker: Broker, subjects: Subjects, writes: GroupWriter) {
    this.#writes = writes;
    this.#subjects = subjects;
    this.#broker = broker;
  }

  async has(member: string, room: string): Promise<boolean> {
    return (await this.#last(this.#subjects.inbox(member, room))) !== undefined;
  }

  /**
   * Marks the members, and then writes the record of their joins. If there is certainly no such record, the
   * marks are deleted again. That harms no other join, since each has a mark of its own.
   */
  async withMarks<Written>(
    members: readonly string[],
    room: string,
    write: () => Promise<Written | undefined>,
  ): Promise<Written | undefined> {
    const seqs: number[] = [];
    let mayBeWritten = false;
    try {
      await this.#mark(members, room, seqs);
      const written = await write();
      mayBeWritten = written !== undefined;
      return written;
    } catch (error) {
      mayBeWritten = isRefusal(error, "OUTCOME_UNKNOWN");
      throw error;
    } finally {
      if (!mayBeWritten)
        await this.#each(seqs, (seq) => deleteMessage(this.#broker, this.#subjects.logStream, seq)).catch(
          () => {},
        );
    }
  }

  /** `seq` is that of the leaves' record. The mark of a later join has a higher one, and stays. Never throws. */
  async unmark(members: readonly string[], room: string, seq: number): Promise<void> {
    await pLimit(MARKS_AT_ONCE).map(members, (member) =>
      this.#deleteBefore(this.#subjects.inbox(member, room), seq).catch(() => {}),
    );
  }

  /** Deletes a mark if the member is still not in the room after `waitMs`, by when its join would have landed. */
  async unmarkIfStale(
    member: string,
    room: string,
    waitMs: number,
    isJoined: () => Promise<boolean>,
  ): Promise<void> {
    const subject = this.#subjects.inbox(member, room);
    if (this.#doubted.has(subject) || this.#doubted.size >= DOUBTED_MAX) return;
    this.#doubted.add(subject);
    try {
      const mark = await this.#last(subject);
      if (!mark) return;
      await delay(waitMs, undefined, { ref: false });
      if (!(await isJoined())) await this.#deleteBefore(subject, mark.seq + 1);
    } finally {
      this.#doubted.delete(subject);
    }
  }

  #mark(members: readonly string[], room: string, seqs: number[]): Promise<void> {
    return this.#each(members, async (member) => {
      seqs.push(await this.#writes.store({ subject: this.#subjects.inbox(member, room) }));
    });
  }

  /** Runs a few steps at a time. After a failure it starts no more, and throws once the rest have ended. */
  async #each<Item>(items: readonly Item[], step: (item: Item) => Promise<void>): Promise<void> {
    const failures: unknown[] = [];
    await this.#marking.map(items, async (item) => {
      if (failures.length === 0) await step(item).catch((error: unknown) => failures.push(error));
    });
    if (failures.length > 0) throw failures[0];
  }

  #last(subject: string): Promise<Stored | undefined> {
    return findMessage(this.#broker, this.#subjects.logStream, { last_by_subj: subject });
  }

  /** One by one, as a purge by subject can leave the brokers' copies different after a crash. */
  async #deleteBefore(subject: string, endSeq: number): Promise<void> {
    for (let seq = 0; ; ) {
      const mark = await findMessage(this.#broker, this.#subjects.logStream, {
        seq: seq + 1,
        next_by_subj: subject,
      });
      if (!mark || mark.seq >= endSeq) return;
      seq = mark.seq;
      await deleteMessage(this.#broker, this.#subjects.logStream, seq);
    }
  }
}
