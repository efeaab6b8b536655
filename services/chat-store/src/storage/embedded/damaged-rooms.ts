import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import type { Logger } from "pino";

/** The rooms in which this process has met damage. Each is logged once, and some are set aside. */
export class DamagedRooms {
  readonly #log: Logger;
  readonly #seen = new Set<string>();
  readonly #setAside = new Map<string, Refusal>();

  constructor({ log, metrics }: Host) {
    this.#log = log;
    const help = "Rooms in which damage has been met since the start.";
    sampledGauge(metrics, "postroom_chat_damaged_rooms", help, () => this.#seen.size);
  }

  /** Throws the error of a read, after noting its room if the error is STORE_CORRUPT. */
  readonly noteAndThrow = (error: unknown): never => {
    const room = isRefusal(error, "STORE_CORRUPT") ? error.metadata.room : undefined;
    if (room !== undefined && !this.#seen.has(room)) {
      this.#seen.add(room);
      this.#log.error({ room, problem: (error as Refusal).message }, "a room is damaged");
    }
    throw error;
  };

  /** Stops the writes to a room that cannot keep them. Whatever is intact in it can still be read. */
  setAside(room: string, damage: Refusal): void {
    if (this.#setAside.has(room)) return;
    const detail = `${damage.detail}; the room is set aside and takes no writes`;
    this.#seen.add(room);
    this.#setAside.set(room, new Refusal("STORE_CORRUPT", detail, { room }));
    this.#log.error({ room, problem: damage.message }, "a damaged room is set aside");
  }

  /** Why a room is set aside, if it is. */
  refusalFor(room: string): Refusal | undefined {
    return this.#setAside.size === 0 ? undefined : this.#setAside.get(room);
  }
}
