import { BODY_MARK } from "./work.js";

const MARK = Buffer.from(BODY_MARK);

/** Follows which bodies the store must no longer hold, by the ids of their appends. */
export class Remains {
  #everStored = new Set();
  #compactedAway = new Set();

  /** Gives those that were stored once, and have been erased, trimmed or destroyed in every room that had them. */
  gone(histories) {
    const kept = new Set();
    for (const model of histories.flatMap(({ models }) => models)) {
      for (const { seq, request } of model.messages) {
        if (!request) continue;
        this.#everStored.add(request.id);
        if (!model.isDestroyed && seq >= model.firstSeq && !model.erased.has(seq)) kept.add(request.id);
      }
    }
    return [...this.#everStored].filter((id) => !kept.has(id));
  }

  compacted(ids) {
    for (const id of ids) this.#compactedAway.add(id);
  }

  check(disk) {
    for (const { path, bytes } of disk.contents()) {
      for (let at = bytes.indexOf(MARK); at >= 0; at = bytes.indexOf(MARK, at + 1)) {
        const id = /^(\d+);/.exec(bytes.toString("latin1", at + MARK.length, at + MARK.length + 8))?.[1];
        if (this.#compactedAway.has(Number(id)))
          throw new Error(`${path} has body ${id}, which was compacted away`);
      }
    }
  }
}
