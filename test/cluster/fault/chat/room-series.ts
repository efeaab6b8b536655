/** Rooms that fill one after another, so that writers race for the last of a budget all through a run. */
export class RoomSeries {
  names = [];
  #client;
  #members;
  #opening;

  /** `shape` is {prefix, bodySizes, burstMax, pauseMsMax}. `members` join each room before it is used. */
  constructor(client, members, shape) {
    this.#client = client;
    this.#members = members;
    Object.assign(this, shape);
  }

  get current() {
    return this.names.at(-1);
  }

  /** Opens the room after `full`, unless another caller already has. */
  async moveOn(full) {
    if (full !== this.current) return;
    this.#opening ??= this.#open(`${this.prefix} ${this.names.length + 1}`);
    await this.#opening;
  }

  async #open(room) {
    await this.#client.openRoom({ room });
    for (const member of this.#members) await this.#client.joinRoom({ room, member });
    this.names.push(room);
    this.#opening = undefined;
  }
}
