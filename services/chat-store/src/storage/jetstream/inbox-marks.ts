import pLimit from "p-limit";
import { changedMembers, type RoomChange } from "../../rules/room.js";
import type { JetStreamApi } from "./api.js";
import { inboxSubject, LOG_STREAM } from "./subjects.js";

const MARKS_AT_ONCE = 32;

/**
 * The messages that list a member's rooms. One is written before a join and deleted after a leave, so an
 * inbox may list a room too many but never too few.
 */
export class InboxMarks {
  readonly #api: JetStreamApi;
  readonly #marking = pLimit(MARKS_AT_ONCE);

  constructor(api: JetStreamApi) {
    this.#api = api;
  }

  async markJoins(change: RoomChange): Promise<void> {
    const mark = (subject: string): Promise<number> => this.#api.publish(subject, Buffer.alloc(0));
    await Promise.all(subjectsOf(change, true).map((subject) => this.#marking(mark, subject)));
  }

  /** `seq` is that of the change's record. The mark of a later join has a higher one, and stays. */
  unmarkLeaves(change: RoomChange, seq: number): void {
    for (const subject of subjectsOf(change, false)) this.#deleteBefore(subject, seq).catch(() => {});
  }

  /** One by one, as a purge by subject can leave the brokers' copies different after a crash. */
  async #deleteBefore(subject: string, endSeq: number): Promise<void> {
    for (let seq = 0; ; ) {
      const mark = await this.#api.get(LOG_STREAM, { seq: seq + 1, next_by_subj: subject });
      if (!mark || mark.seq >= endSeq) return;
      seq = mark.seq;
      await this.#api.call("MSG.DELETE", LOG_STREAM, { seq, no_erase: true });
    }
  }
}

function subjectsOf(change: RoomChange, joined: boolean): string[] {
  return changedMembers(change, joined).map((member) => inboxSubject(member, change.room));
}
