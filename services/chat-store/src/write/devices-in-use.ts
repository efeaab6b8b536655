import { randomUUID } from "node:crypto";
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
/** A device that seems less recent than another is stored this many times as often, so that it is not taken for idle. */
const OVERTAKEN_FACTOR = 60;

/**
 * Knows when devices were last used. This process remembers each use, and stores one now and then for the other
 * replicas, as well as the start and end of a subscription. No call waits for those writes, so
 * a store that takes no writes can still deliver.
 */
export class DeviceUses {
  readonly #records: Records;
  readonly #intervalMs: number;
  /** Undefined if no other process shares the store. */
  readonly #replica: string | undefined;
  /** By `keyOf`: the last use, and the last that this process tried to store. */
  readonly #recent: LRUCache<string, { readonly usedMs: number; readonly storedMs: number }>;
  /** By `keyOf`: how many subscriptions are open. */
  readonly #open = new Map<string, number>();

  constructor(records: Records, conf: ChatConf) {
    this.#records = records;
    this.#intervalMs = conf.device_use_interval_ms;
    this.#replica = conf.store === "postgres" ? randomUUID() : undefined;
    this.#recent = new LRUCache({ max: Math.ceil(conf.cache_bytes_max / USE_BYTES) });
  }

  /** The list with the uses that this process knows of. A device that is subscribed anywhere is in use now. */
  shownIn(list: DeviceList, member: string): DeviceList {
    const nowMs = Date.now();
    const registrations = list.registrations.map((one) => {
      const key = keyOf(member, one);
      const open = Object.entries(one.openUntilMs ?? {}).filter(
        ([by, ms]) => by !== this.#replica && ms > nowMs,
      );
      if (this.#replica && this.#open.has(key)) open.push([this.#replica, nowMs + 2 * this.#intervalMs]);
      const usedMs = this.#open.has(key) || open.length > 0 ? nowMs : (this.#recent.peek(key)?.usedMs ?? 0);
      const openUntilMs = open.length > 0 ? Object.fromEntries(open) : undefined;
      return { ...one, usedMs: Math.max(usedMs, one.usedMs ?? 0), openUntilMs };
    });
    return { ...list, registrations };
  }

  noteUse(member: string, { name, list }: Device, scope: DeviceScope): void {
    const used = usedBy(list, name, scope);
    const nowMs = Date.now();
    const isDue = (one: Registration): boolean => {
      const { usedMs = 0 } = one;
      const triedMs = this.#recent.peek(keyOf(member, one))?.storedMs ?? 0;
      if (nowMs - triedMs < this.#intervalMs / OVERTAKEN_FACTOR) return false;
      const isOvertaken = list.registrations.some(
        (other) => other.device !== name && (other.usedMs ?? 0) >= usedMs,
      );
      return isOvertaken || nowMs - usedMs >= this.#intervalMs;
    };
    this.#note(member, used, used.some(isDue));
  }

  /** The device is in use until `signal` aborts. */
  noteSubscription(member: string, device: Device, scope: DeviceScope, signal: AbortSignal): void {
    if (signal.aborted) return;
    const used = usedBy(device.list, device.name, scope);
    if (this.#countOpen(member, used, 1)) this.#note(member, used, true);
    else this.noteUse(member, device, scope);
    const isOld = (one: Registration): boolean =>
      Date.now() - (this.#recent.peek(keyOf(member, one))?.storedMs ?? 0) >= this.#intervalMs / 2;
    const timer = setInterval(() => this.#note(member, used, used.some(isOld)), this.#intervalMs).unref();
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.#note(member, used, this.#countOpen(member, used, -1));
    });
  }

  #note(member: string, used: readonly Registration[], stores: boolean): void {
    const usedMs = Date.now();
    for (const one of used) {
      const key = keyOf(member, one);
      this.#recent.set(key, { usedMs, storedMs: stores ? usedMs : (this.#recent.get(key)?.storedMs ?? 0) });
    }
    if (!stores) return;
    this.#records
      .update<DeviceList>(deviceListKey(member), (list) => list && this.shownIn(list, member))
      .catch(() => {});
  }

  /** Gives whether other replicas must be told: it was the device's first subscription here, or its last. */
  #countOpen(member: string, used: readonly Registration[], change: number): boolean {
    const sizeBefore = this.#open.size;
    for (const one of used) {
      const key = keyOf(member, one);
      const count = (this.#open.get(key) ?? 0) + change;
      if (count > 0) this.#open.set(key, count);
      else this.#open.delete(key);
    }
    return !!this.#replica && this.#open.size !== sizeBefore;
  }
}

/** No name holds a tab. */
function keyOf(member: string, { id, device, prefix }: Registration): string {
  return `${id}\t${member}\t${device}\t${prefix}`;
}
