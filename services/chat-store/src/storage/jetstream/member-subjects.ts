import { setTimeout as delay } from "node:timers/promises";
import { findMessage, type Stored, storedSubjects } from "@postroom/broker/jetstream/reads";
import { inParallel } from "@postroom/shared/in-parallel";
import type { Job } from "../compactor.js";
import { decodeDeviceList } from "../device-lists.js";
import { unlessDamaged } from "../layout/table.js";
import type { Deletions } from "./deletions.js";
import { ABANDONED_TIMEOUTS } from "./inbox-lock.js";
import { decodeName } from "./subjects.js";
import type { SweptShard } from "./swept-shard.js";

const SUBJECTS_AT_ONCE = 8;

/** Deletes what is of no more use on the log's subjects that hold a member's name. */
export class MemberSubjects {
  readonly #shard: SweptShard;
  readonly #deletions: Deletions;
  readonly #job: Job;

  constructor(shard: SweptShard, deletions: Deletions, job: Job) {
    this.#shard = shard;
    this.#deletions = deletions;
    this.#job = job;
  }

  async clear(): Promise<void> {
    await this.#clearMarks();
    await inParallel(await this.#list("lock.*"), SUBJECTS_AT_ONCE, (subject) => this.#clearLock(subject));
    await inParallel(await this.#list("devices.*"), SUBJECTS_AT_ONCE, (subject) =>
      this.#clearDevices(subject),
    );
  }

  async #clearMarks(): Promise<void> {
    const byRoom = new Map<string, string[]>();
    for (const subject of await this.#list("inbox.*.*")) {
      await this.#job.turn();
      const room = decodeName(subject.split(".").at(-1));
      const subjects = byRoom.get(room) ?? [];
      subjects.push(subject);
      byRoom.set(room, subjects);
    }
    await inParallel([...byRoom], SUBJECTS_AT_ONCE, async ([room, subjects]) => {
      for (const subject of subjects) await this.#clearMark(room, subject).catch(unlessDamaged);
    });
  }

  async #clearMark(room: string, subject: string): Promise<void> {
    const member = decodeName(subject.split(".").at(-2));
    const isJoined = async (atLeast?: number): Promise<boolean> =>
      (await (await this.#shard.snapshots.get(room, atLeast))?.room.cursor(member))?.joined === true;
    await this.#job.turn();
    const mark = (await isJoined(0)) ? undefined : await this.#last(subject);
    // A join writes its mark first. Once the room has a later record, that join has landed or never will.
    if (!mark || !(await this.#shard.writer.fence(room, mark.seq, this.#job.signal))) return;
    if (!(await isJoined())) await this.#deletions.addBefore(subject, mark.seq + 1);
  }

  async #clearLock(subject: string): Promise<void> {
    const { signal } = this.#job;
    const seen = await this.#last(subject);
    if (!seen) return;
    if (seen.data.length > 0) {
      // By then its holder has released it, or else any replica would take it for abandoned.
      await delay(ABANDONED_TIMEOUTS * this.#shard.link.conf.nats_timeout_ms, undefined, { signal });
    }
    const last = await this.#last(subject);
    const lastSeq = last?.data.length === 0 ? last.seq : seen.seq;
    await this.#deleteThrough(subject, lastSeq);
  }

  /** Only the last list counts. One at version 0 is an erased member's, and says no more than no list does. */
  async #clearDevices(subject: string): Promise<void> {
    const last = await this.#last(subject);
    if (!last) return;
    const member = decodeName(subject.split(".").at(-1));
    const list = await Promise.resolve()
      .then(() => decodeDeviceList(member, last.data))
      .catch(unlessDamaged);
    if (list?.version === 0) await this.#deleteThrough(subject, last.seq);
    else await this.#deletions.addBefore(subject, last.seq);
  }

  /** The last goes last, so that an older message never stands as the subject's state. */
  async #deleteThrough(subject: string, lastSeq: number): Promise<void> {
    await this.#deletions.addBefore(subject, lastSeq);
    await this.#deletions.finish();
    await this.#deletions.addBefore(subject, lastSeq + 1);
  }

  async #list(pattern: string): Promise<string[]> {
    const { link, subjects, barrier } = this.#shard;
    return storedSubjects(link, subjects.logStream, `${subjects.log}.${pattern}`, await barrier.pass());
  }

  async #last(subject: string): Promise<Stored | undefined> {
    await this.#job.turn();
    return findMessage(this.#shard.link, this.#shard.subjects.logStream, { last_by_subj: subject });
  }
}
