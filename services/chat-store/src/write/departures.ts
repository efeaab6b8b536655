import pLimit from "p-limit";
import type { ChatConf } from "../conf.js";
import { deviceListOf, LISTS_AT_ONCE } from "../read/device-lists.js";
import { type Device, deliveredTo } from "../rules/devices.js";
import type { RoomState } from "../rules/room-state.js";
import { unlessDamaged } from "../storage/damage.js";
import { orElse } from "../storage/eventual.js";
import { rereading } from "../storage/outdated-view.js";
import type { StoredRecord } from "../storage/record-store.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Records } from "./records.js";

const PREFIX = "left/";

/** That a member is out of a room, by a leave or a destroy. */
interface Departure {
  readonly incarnation: number;
  /** Of a leave: what the member could not see before it. */
  readonly hiddenSeq?: number | undefined;
  readonly atMs: number;
  /** The devices that have acked it. The empty name is the member's reader with no device. */
  readonly acked: readonly string[];
}

export interface Reader {
  readonly member: string;
  readonly device: Device | undefined;
  /** By room, the seq of the reader's landmark. It is 0 if that is of a destroyed room. */
  readonly heldSeqs?: ReadonlyMap<string, number>;
}

/** What an inbox says of a departure. */
export interface LeftNotice {
  readonly room: string;
  readonly destroyed: boolean;
}

/**
 * Remembers which rooms a member is out of, for its devices that were offline. A departure is stored just before
 * the commit that it tells of, so that none is missed. That commit may then fail, so each is checked against its room.
 */
export class Departures {
  readonly #storage: ChatStorage;
  readonly #records: Records;
  readonly #keepMs: number;

  constructor(storage: ChatStorage, records: Records, conf: ChatConf) {
    this.#storage = storage;
    this.#records = records;
    this.#keepMs = conf.left_keep_ms;
  }

  /** Call it before the commit that puts `members` out of the room that is in `state`. */
  async expect(
    room: string,
    { incarnation }: RoomState,
    members: readonly string[],
    hiddenSeq?: number,
  ): Promise<void> {
    const departure: Departure = { incarnation, hiddenSeq, atMs: Date.now(), acked: [] };
    await pLimit(LISTS_AT_ONCE).map(members, (member) =>
      this.#records.update(keyOf(member, room), () => departure),
    );
  }

  /** The notices that a reader has not acked, a page at a time. Those that nobody needs any more are removed. */
  async *unacked(reader: Reader, isWanted: (room: string) => boolean): AsyncGenerator<LeftNotice[], void> {
    for await (const page of this.#records.pages(keyOf(reader.member, ""))) {
      const notices = await pLimit(LISTS_AT_ONCE).map(page, ({ key, value }) =>
        isWanted(roomOf(key)) ? this.#unlessAcked(reader, roomOf(key), value as Departure) : undefined,
      );
      await this.#removeSpent(reader.member, page);
      yield notices.filter((notice) => notice !== undefined);
    }
  }

  /** Likewise, for one room. */
  async unackedIn(reader: Reader, room: string): Promise<LeftNotice | undefined> {
    const departure = await this.#records.read<Departure>(keyOf(reader.member, room));
    return departure && this.#unlessAcked(reader, room, departure);
  }

  /**
   * What to tell a member that was in a room. If it is in again, it is told only if it has lost the earlier messages,
   * by a destroy or a join with from_now, and the reader has no later one.
   */
  noticeOf(
    { member, device, heldSeqs }: Reader,
    name: string,
    { incarnation = Infinity, hiddenSeq = Infinity }: Partial<Departure> = {},
  ): Promise<LeftNotice | undefined> {
    const check = async (): Promise<LeftNotice | undefined> => {
      const room = await this.#storage.room(name);
      const cursor = await room?.cursor(member);
      const destroyed = !!room && (room.state.destroyed || room.state.incarnation > incarnation);
      const hasLost = destroyed || (cursor?.hiddenSeq ?? 0) > hiddenSeq;
      if (!room || !cursor?.joined) return { room: name, destroyed };
      // The reader may have had an imported message before the destroy.
      const heldSeq = heldSeqs?.get(name) ?? 0;
      const reachedSeq = Math.max(
        deliveredTo(device, cursor, name),
        heldSeq > room.state.importedSeq ? heldSeq : 0,
      );
      return hasLost && reachedSeq <= (cursor.startSeq ?? 0) ? { room: name, destroyed } : undefined;
    };
    return rereading(check).catch(unlessDamaged);
  }

  /** Gives whether there was a departure to ack. */
  async ack(member: string, room: string, device: Device | undefined): Promise<boolean> {
    const name = device?.name ?? "";
    const key = keyOf(member, room);
    const known = await this.#records.read<Departure>(key);
    if (!known || !(await this.noticeOf({ member, device }, room, known))) return false;
    const devices = new Set(["", ...(await this.#devicesOf(member))]);
    await this.#records.update<Departure>(key, (found) =>
      found?.atMs === known.atMs && !found.acked.includes(name)
        ? { ...found, acked: [...found.acked.filter((one) => devices.has(one)), name] }
        : undefined,
    );
    return true;
  }

  /** Removes an erased member's departures from the rooms under `prefixes`. */
  async erase(member: string, prefixes: readonly string[]): Promise<void> {
    for (const prefix of prefixes) await this.#records.removeAll(keyOf(member, prefix));
  }

  /** Removes the departures from destroyed rooms, since they hold those rooms' names and members. */
  async forgetDestroyed(): Promise<void> {
    for await (const page of this.#records.pages(PREFIX)) {
      await pLimit(LISTS_AT_ONCE).map(page, async ({ key, revision }) => {
        const room = await orElse(this.#storage.room(roomOf(key)), unlessDamaged);
        if (room?.state.destroyed) await this.#storage.records.write(key, null, revision);
      });
    }
  }

  async #unlessAcked(reader: Reader, room: string, departure: Departure): Promise<LeftNotice | undefined> {
    return departure.acked.includes(reader.device?.name ?? "")
      ? undefined
      : this.noticeOf(reader, room, departure);
  }

  async #removeSpent(member: string, page: readonly StoredRecord[]): Promise<void> {
    const old = page.filter(({ value }) => (value as Departure).atMs < Date.now() - this.#keepMs);
    if (old.length === 0) return;
    const devices = await this.#devicesOf(member);
    const spent = old.filter(({ value }) => devices.every((one) => (value as Departure).acked.includes(one)));
    // A store that takes no writes can still deliver.
    await Promise.allSettled(
      spent.map(({ key, revision }) => this.#storage.records.write(key, null, revision)),
    );
  }

  async #devicesOf(member: string): Promise<string[]> {
    const { registrations } = await deviceListOf(this.#storage.records, member);
    return registrations.map(({ device }) => device);
  }
}

/** No name holds a tab. */
function keyOf(member: string, room: string): string {
  return `${PREFIX}${member}\t${room}`;
}

function roomOf(key: string): string {
  return key.slice(key.indexOf("\t") + 1);
}
