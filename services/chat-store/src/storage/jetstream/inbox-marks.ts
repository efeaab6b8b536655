import type { Broker } from "@postroom/broker/exchange";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { deleteMessage, store } from "@postroom/broker/jetstream/writes";
import pLimit from "p-limit";
import { changedMembers, type RoomChange } from "../../rules/room.js";
import { inboxSubject, LOG_STREAM } from "./subjects.js";

const MARKS_AT_ONCE = 32;

/**
 * The messages that list a member's rooms. One is written before a join and deleted after a leave, so an
 * inbox may list a room too many but never too few.
 */
export class InboxMarks {
  readonly #broker: Broker;
  readonly #marking = pLimit(MARKS_AT_ONCE);

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  async markJoins(change: RoomChange): Promise<void> {
    const mark = (subject: string): Promise<number> => store(this.#broker, { subject });
    await Promise.all(subjectsOf(change, true).map((subject) => this.#marking(mark, subject)));
  }

  /** `seq` is that of the change's record. The mark of a later join has a higher one, and stays. */
  unmarkLeaves(change: RoomChange, seq: number): void {
    for (const subject of subjectsOf(change, false)) this.#deleteBefore(subject, seq).catch(() => {});
  }

  /** One by one, as a purge by subject can leave the brokers' copies different after a crash. */
  async #deleteBefore(subject: string, endSeq: number): Promise<void> {
    for (let seq = 0; ; ) {
      const mark = await findMessage(this.#broker, LOG_STREAM, { seq: seq + 1, next_by_subj: subject });
      if (!mark || mark.seq >= endSeq) return;
      seq = mark.seq;
      await deleteMessage(this.#broker, LOG_STREAM, seq);
    }
  }
}

function subjectsOf(change: RoomChange, joined: boolean): string[] {
  return changedMembers(change, joined).map((member) => inboxSubject(member, change.room));
}
