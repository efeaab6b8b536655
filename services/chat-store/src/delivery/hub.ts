import type { ChatConf } from "../conf.js";
import type { Signal, SignalListener } from "../signals/signal.js";
import { SignalMemory } from "../signals/signal-memory.js";
import type { RoomNews, StorageListener } from "../storage/storage.js";
import { Era } from "./era.js";

/** Is called with `undefined` when news may have been missed. One watcher can serve many topics. */
type Watcher<News> = (topic: string, news: News | undefined) => void;

class Topics<News> {
  readonly #topics = new Map<string, { readonly name: string; readonly watchers: Set<Watcher<News>> }>();

  get size(): number {
    return this.#topics.size;
  }

  has(name: string): boolean {
    return this.#topics.has(name);
  }

  /** Gives the topic's name as one string that all its watchers can keep, in place of a copy each. */
  watch(name: string, watcher: Watcher<News>): string {
    const topic = this.#topics.get(name) ?? { name, watchers: new Set() };
    this.#topics.set(name, topic);
    topic.watchers.add(watcher);
    return topic.name;
  }

  unwatch(name: string, watcher: Watcher<News>): void {
    const watchers = this.#topics.get(name)?.watchers;
    if (watchers?.delete(watcher) && watchers.size === 0) this.#topics.delete(name);
  }

  tell(name: string, news: News | undefined): void {
    const topic = this.#topics.get(name);
    if (topic) for (const watcher of topic.watchers) watcher(topic.name, news);
  }

  alertAll(): void {
    for (const name of this.#topics.keys()) this.tell(name, undefined);
  }
}

/** Wakes subscriptions and workers. It carries no messages: each reads those from the store, at its own pace. */
export class Hub implements StorageListener, SignalListener {
  /** A signal is news of the state that it was sent in. */
  readonly rooms = new Topics<RoomNews | Signal>();
  /** By member; the news is a room's name. */
  readonly inboxes = new Topics<string>();
  /** These hear of all rooms. When news may have been missed, each is called once, with no name. */
  readonly everyRoom = new Set<Watcher<RoomNews>>();
  /** Each is called when signals may have been missed. */
  readonly onMissedSignals = new Set<() => void>();
  readonly signalMemory: SignalMemory;
  readonly #conf: ChatConf;
  #era: Era;
  /** The members who join in the commit that is told of next. */
  readonly #joining: string[] = [];

  constructor(conf: ChatConf) {
    this.#conf = conf;
    this.signalMemory = new SignalMemory(conf.signal_memory_bytes_max);
    this.#era = new Era(conf);
  }

  get era(): Era {
    return this.#era;
  }

  get isWatching(): boolean {
    return this.rooms.size + this.inboxes.size + this.everyRoom.size > 0;
  }

  roomChanged(room: string, news: RoomNews, movedCursors: readonly string[] | undefined): void {
    this.#era.badges.roomChanged(room, news.version);
    this.#era.cursorChanges.hear(room, news.version, movedCursors);
    if (this.rooms.has(room)) this.#era.joins.hear(room, news.version, this.#joining);
    this.#joining.length = 0;
    this.rooms.tell(room, news);
    for (const watcher of this.everyRoom) watcher(room, news);
  }

  joined(member: string, room: string): void {
    this.#era.badges.joined(member, room);
    this.#joining.push(member);
    this.inboxes.tell(member, room);
  }

  signalled(signal: Signal): void {
    this.rooms.tell(signal.room, signal);
  }

  missedSignals(): void {
    for (const watcher of this.onMissedSignals) watcher();
  }

  historyWentBack(certain: boolean): void {
    const ended = this.#era;
    this.#era = new Era(this.#conf);
    ended.end(certain);
  }

  missedNews(): void {
    this.#era.badges.missedNews();
    this.rooms.alertAll();
    this.inboxes.alertAll();
    for (const watcher of this.everyRoom) watcher("", undefined);
  }
}
