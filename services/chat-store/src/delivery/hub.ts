import type { RoomProgress, StorageListener } from "../storage/storage.js";

/** Is called with `undefined` when news may have been missed. */
type Watcher<News> = (news: News | undefined) => void;

class Topics<News> {
  readonly #watchers = new Map<string, Set<Watcher<News>>>();

  get size(): number {
    return this.#watchers.size;
  }

  /** Gives the function that ends the watch. */
  watch(topic: string, watcher: Watcher<News>): () => void {
    const watchers = this.#watchers.get(topic) ?? new Set();
    this.#watchers.set(topic, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(topic);
    };
  }

  tell(topic: string, news: News): void {
    const watchers = this.#watchers.get(topic);
    if (watchers) for (const watcher of watchers) watcher(news);
  }

  alertAll(): void {
    for (const watchers of this.#watchers.values()) for (const watcher of watchers) watcher(undefined);
  }
}

/**
 * Wakes subscriptions. It carries no messages: a subscription reads those from the store, at its own
 * pace.
 */
export class Hub implements StorageListener {
  readonly rooms = new Topics<RoomProgress>();
  /** By member; the news is a room's name. */
  readonly inboxes = new Topics<string>();

  roomChanged(room: string, progress: RoomProgress): void {
    this.rooms.tell(room, progress);
  }

  mayHaveJoined(member: string, room: string): void {
    this.inboxes.tell(member, room);
  }

  mayHaveMissedNews(): void {
    this.rooms.alertAll();
    this.inboxes.alertAll();
  }
}
