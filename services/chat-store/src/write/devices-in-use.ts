import { LRUCache } from "lru-cache";
import type { ChatConf } from "../conf.js";
import { deviceListKey } from "../read/device-lists.js";
import {
  type Device,
  type DeviceList,
  type DeviceScope,
  type Registration,
  usedBy,
} from "../rules/devices.js";
import type { Records } from "./records.js";

/** About what a remembered use takes in memory. */
const USE_BYTES = 1024;

/**
 * Knows when devices were last used. This process remembers each use, and stores one now and then for the other
 * replicas. No call waits for that write, so a store that takes no writes can still deliver.
 */
export class DeviceUses {
  readonly #records: Records;
  readonly #intervalMs: number;
  /** By `keyOf`: the last use, and the last that this process tried to store. */
  readonly #recent: LRUCache<string, { readonly usedMs: number; readonly storedMs: number }>;
  /** By `keyOf`: how many subscriptions are open. */
  readonly #open = new Map<string, number>();

  constructor(records: Records, conf: ChatConf) {
    this.#records = records;
    this.#intervalMs = conf.device_use_interval_ms;
    this.#recent = new LRUCache({ max: Math.ceil(conf.cache_bytes_max / USE_BYTES) });
  }

  /** The list with the uses that this process knows of. A device that is subscribed here is in use now. */
  shownIn(list: DeviceList, member: string): DeviceList {
    const nowMs = Date.now();
    const registrations = list.registrations.map((one) => {
      const key = keyOf(member, one);
      const usedMs = this.#open.has(key) ? nowMs : (this.#recent.peek(key)?.usedMs ?? 0);
      return usedMs > (one.usedMs ?? 0) ? { ...one, usedMs } : one;
    });
    return { ...list, registrations };
  }

  noteAck(member: string, { name, list }: Device, scope: DeviceScope): void {
    this.#note(member, usedBy(list, name, scope), this.#intervalMs);
  }

  /** The device is in use until `signal` aborts. */
  noteSubscription(member: string, { name, list }: Device, scope: DeviceScope, signal: AbortSignal): void {
    if (signal.aborted) return;
    const used = usedBy(list, name, scope);
    const latestMs = Math.min(...used.map(({ usedMs = 0 }) => usedMs));
    const isOvertaken = list.registrations.some(
      ({ device, usedMs = 0 }) => device !== name && usedMs > latestMs,
    );
    this.#note(member, used, isOvertaken ? 0 : this.#intervalMs);
    this.#countOpen(member, used, 1);
    const timer = setInterval(() => this.#note(member, used, this.#intervalMs / 2), this.#intervalMs).unref();
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.#countOpen(member, used, -1);
      this.#note(member, used, Infinity);
    });
  }

  /** The use is stored if the stored one is `ageMs` old. */
  #note(member: string, used: readonly Registration[], ageMs: number): void {
    const usedMs = Date.now();
    let isDue = false;
    for (const one of used) {
      const key = keyOf(member, one);
      const storedMs = Math.max(one.usedMs ?? 0, this.#recent.get(key)?.storedMs ?? 0);
      isDue ||= usedMs - storedMs >= ageMs;
      this.#recent.set(key, { usedMs, storedMs: isDue ? usedMs : storedMs });
    }
    if (!isDue) return;
    this.#records
      .update<DeviceList>(deviceListKey(member), (list) => list && this.shownIn(list, member))
      .catch(() => {});
  }

  #countOpen(member: string, used: readonly Registration[], change: number): void {
    for (const one of used) {
      const key = keyOf(member, one);
      const count = (this.#open.get(key) ?? 0) + change;
      if (count > 0) this.#open.set(key, count);
      else this.#open.delete(key);
    }
  }
}

/** No name holds a tab. */
function keyOf(member: string, { id, device, prefix }: Registration): string {
  return `${id}\t${member}\t${device}\t${prefix}`;
}
