import { Refusal } from "@postroom/shared/refusal";
import { BadgeCache } from "../badges/badge-cache.js";
import type { ChatConf } from "../conf.js";
import { RecentJoins } from "../signals/recent-joins.js";
import { MessageFrames } from "./engine/message-frames.js";
import { CursorChanges } from "./state/cursor-changes.js";
import { StateFrames } from "./state/state-frames.js";

export function eraEnded(): Refusal {
  return new Refusal("STORE_UNAVAILABLE", "the store may have lost its newest commits; call again");
}

/**
 * The store's history until it goes back, with every cache that is keyed by its versions or counters. A call keeps
 * to the era that it began in, so nothing that it read can reach the caches of the next.
 */
export class Era {
  readonly messageFrames: MessageFrames;
  readonly stateFrames: StateFrames;
  readonly cursorChanges: CursorChanges;
  readonly badges: BadgeCache;
  readonly joins: RecentJoins;
  /** Each is called when the era ends. `certain` is as in `StorageListener.historyWentBack`. */
  readonly onEnd = new Set<(certain: boolean) => void>();
  #ended = false;

  constructor(conf: ChatConf) {
    this.messageFrames = new MessageFrames(conf);
    this.stateFrames = new StateFrames(conf);
    this.cursorChanges = new CursorChanges(conf);
    this.badges = new BadgeCache(conf.cache_bytes_max);
    this.joins = new RecentJoins(Math.ceil(conf.cache_bytes_max / 4));
  }

  /** Call it in the same turn as sending or storing anything that was read earlier. */
  requireCurrent(): void {
    if (this.#ended) throw eraEnded();
  }

  end(certain: boolean): void {
    this.#ended = true;
    for (const listener of this.onEnd) listener(certain);
  }
}
