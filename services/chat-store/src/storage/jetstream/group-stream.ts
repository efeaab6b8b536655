import { failedWith } from "@postroom/broker/error";
import { untilHeard } from "@postroom/broker/exchange";
import { findMessage, storedSubjects } from "@postroom/broker/jetstream/reads";
import { deleteMessage, storeAfter } from "@postroom/broker/jetstream/writes";
import pLimit from "p-limit";
import type { ChatConf } from "../../conf.js";
import type { GroupRecords, Revised } from "../feed-storage.js";
import { decodeGroupRecord, encodeGroupRecord } from "../layout/group-record.js";
import type { Shard } from "./shard.js";
import { checkedStream, checkNewBound, prepare } from "./streams.js";

const GROUP_STREAM = "postroom-chat-groups";
const SUBJECT = "postroom.chat.group";
/** Leaves most of the broker's flushes to the rooms. */
const WRITES_AT_ONCE = 16;

/** The feed's records, each the one message of its subject. The first write makes their stream. */
export class GroupStream implements GroupRecords {
  readonly #shard: Shard;
  readonly #conf: ChatConf;
  readonly #writing = pLimit(WRITES_AT_ONCE);
  #prepared: Promise<void> | undefined;
  #exists = false;

  /** `shard` lends its link. */
  constructor(shard: Shard, conf: ChatConf) {
    this.#shard = shard;
    this.#conf = conf;
  }

  async read(key: string, revisionMin = 0): Promise<Revised | undefined> {
    const { link } = this.#shard;
    this.#shard.refuseInOutage();
    this.#exists ||= (await checkedStream(link, GROUP_STREAM)) !== undefined;
    if (!this.#exists) return undefined;
    const stored = await findMessage(link, GROUP_STREAM, { last_by_subj: `${SUBJECT}.${key}` }, revisionMin);
    return stored && { revision: stored.seq, value: decodeGroupRecord(key, stored.data) };
  }

  async write(key: string, value: unknown, revision: number): Promise<number | undefined> {
    const { link, refuseWrite } = this.#shard;
    this.#shard.refuseInOutage();
    const message = { subject: `${SUBJECT}.${key}`, data: encodeGroupRecord(key, value) };
    await this.#prepare().catch(refuseWrite);
    try {
      return await this.#writing(() => untilHeard(link, () => storeAfter(link, revision, message)));
    } catch (error) {
      return failedWith(error, "conflict") ? undefined : this.#shard.refuseUnsettledWrite(error);
    }
  }

  /** One by one, as a purge by subject can leave the brokers' copies different after a crash. */
  async removeAll(word: string): Promise<void> {
    const { link } = this.#shard;
    const subjects = await storedSubjects(link, GROUP_STREAM, `${SUBJECT}.${word}.>`, 0);
    await this.#writing.map(subjects, async (subject) => {
      const find = () => findMessage(link, GROUP_STREAM, { last_by_subj: subject });
      const stored = await find();
      if (!stored) return;
      await deleteMessage(link, GROUP_STREAM, stored.seq).catch(async (error: unknown) => {
        // Another replica may have been quicker.
        if ((await find())?.seq === stored.seq) throw error;
      });
    });
  }

  #prepare(): Promise<void> {
    const { link } = this.#shard;
    const config = { name: GROUP_STREAM, subjects: [`${SUBJECT}.>`], max_msgs_per_subject: 1 };
    this.#prepared ??= checkedStream(link, GROUP_STREAM)
      .then(async (found) => {
        // A bound that is lowered below what a stream holds would have the broker delete records.
        if (found) checkNewBound(this.#conf.stream_bytes_max, found);
        await prepare(link, this.#conf, config, found);
      })
      .catch((error: unknown) => {
        this.#prepared = undefined;
        throw error;
      });
    return this.#prepared;
  }
}
