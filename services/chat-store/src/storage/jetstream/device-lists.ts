import { failedWith } from "@postroom/broker/error";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { storeAfter } from "@postroom/broker/jetstream/writes";
import {
  type DeviceLists,
  decodeDeviceList,
  encodeDeviceList,
  type StoredDeviceList,
} from "../device-lists.js";
import type { Shard } from "./shard.js";

/** A member's list is the last message on its subject. It is not cached, so no replica uses a forgotten device. */
export class JetStreamDeviceLists implements DeviceLists {
  readonly #shard: Shard;

  constructor(shard: Shard) {
    this.#shard = shard;
  }

  async read(member: string): Promise<StoredDeviceList> {
    const { link, barrier, subjects } = this.#shard;
    const subject = subjects.devices(member);
    this.#shard.refuseInOutage();
    await barrier.pass();
    const last = await findMessage(link, subjects.logStream, { last_by_subj: subject });
    return {
      list: decodeDeviceList(member, last?.data),
      replace: (next) => this.#store(subject, last?.seq ?? 0, encodeDeviceList(member, next)),
    };
  }

  async #store(subject: string, lastSeq: number, data: Buffer): Promise<boolean> {
    try {
      await storeAfter(this.#shard.link, lastSeq, { subject, data });
      return true;
    } catch (error) {
      return failedWith(error, "conflict") ? false : this.#shard.refuseUnsettledWrite(error);
    }
  }
}
