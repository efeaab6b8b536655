import type { Point } from "../storage/change-log.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Floor } from "./leases/slots.js";

export const SCAN_PAGE_ROOMS = 2048;

/** Rooms, each with a version that holds its change. */
export type RoomVersions = Array<[room: string, version: number]>;

/**
 * Goes through the rooms under a prefix that changed between a floor and the scan's first page. From the start,
 * that is all of them. It holds nothing open between pages.
 */
export class ChangeScan {
  readonly #storage: ChatStorage;
  readonly #prefix: string;
  #through: Point | undefined;
  #afterName = "";
  /** Every change up to here has been given, unless its room changed again later. */
  reached: Floor;

  constructor(storage: ChatStorage, prefix: string, floor: Floor) {
    this.#storage = storage;
    this.#prefix = prefix;
    this.reached = floor;
  }

  get done(): boolean {
    return this.reached !== null && this.#through !== undefined && this.reached >= this.#through;
  }

  async nextPage(): Promise<RoomVersions> {
    const { changes } = this.#storage;
    this.#through ??= await changes.now();
    if (this.done) return [];
    if (this.reached !== null) {
      const { rooms, reached } = await changes.between(this.reached, this.#through, SCAN_PAGE_ROOMS);
      this.reached = Math.max(this.reached, reached);
      return [...rooms].filter(([room]) => room.startsWith(this.#prefix));
    }
    const rooms = await this.#storage.list({
      prefix: this.#prefix,
      after: this.#afterName,
      limit: SCAN_PAGE_ROOMS,
      markers: "named",
    });
    this.#afterName = rooms.at(-1)?.name ?? "";
    if (rooms.length < SCAN_PAGE_ROOMS) this.reached = this.#through;
    return rooms.map(({ name, version }) => [name, version]);
  }
}
