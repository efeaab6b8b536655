/**
 * "prompt" is for what a caller is waiting on now: an answer, or a live message. "bulk" is for working
 * through what is stored: a backlog, an export, an import or an audit.
 */
export type Lane = "prompt" | "bulk";

/** Where a piece of work stands in a queue. The group is the room, inbox or session that it is for. */
export interface Ticket {
  readonly lane: Lane;
  readonly group: string;
}

/**
 * Serves the two lanes alternately, the groups of a lane in rotation, and each group in order of arrival.
 * So a crowd in one lane or group delays an item of another by one item at a time, however large the crowd.
 */
export class FairQueue<Item> {
  readonly #lanes = { prompt: new Map<string, Set<Item>>(), bulk: new Map<string, Set<Item>>() };
  #lastLane: Lane = "bulk";

  get empty(): boolean {
    return this.#lanes.prompt.size + this.#lanes.bulk.size === 0;
  }

  add({ lane, group }: Ticket, item: Item): void {
    const items = this.#lanes[lane].get(group);
    if (items) items.add(item);
    else this.#lanes[lane].set(group, new Set<Item>().add(item));
  }

  delete({ lane, group }: Ticket, item: Item): void {
    const items = this.#lanes[lane].get(group);
    if (items?.delete(item) && items.size === 0) this.#lanes[lane].delete(group);
  }

  shift(): Item | undefined {
    const otherLane = this.#lastLane === "bulk" ? "prompt" : "bulk";
    if (this.#lanes[otherLane].size > 0) this.#lastLane = otherLane;
    const groups = this.#lanes[this.#lastLane];
    for (const [group, items] of groups) {
      const item = items.values().next().value as Item;
      items.delete(item);
      groups.delete(group);
      if (items.size > 0) groups.set(group, items);
      return item;
    }
    return undefined;
  }
}
