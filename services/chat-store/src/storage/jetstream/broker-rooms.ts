import { randomUUID } from "node:crypto";
import { isRefusal } from "@postroom/shared/refusal";
import { compareText } from "@postroom/shared/text";
import type { NatsConnection } from "nats";
import type { ChatConf } from "../../conf.js";
import { emptyRoom, type RoomChange } from "../../rules/room.js";
import type { ObserveFlush } from "../flush-metrics.js";
import { type Commit, toCommit } from "../layout/commit.js";
import { StoredRoom } from "../layout/stored-room.js";
import type { StagedRoom, StorageListener } from "../storage.js";
import { JetStreamApi } from "./api.js";
import { Barrier } from "./barrier.js";
import { followFeed } from "./feed.js";
import { type Head, Heads } from "./heads.js";
import { InboxMarks } from "./inbox-marks.js";
import { LogWriter } from "./log-writer.js";
import { type PageChurn, PageTree } from "./page-tree.js";
import { Pages } from "./pages.js";
import type { LogRecord } from "./record.js";
import { decodeName, inboxSubject, LOG_STREAM, RECORDS_KEPT, roomSubject } from "./subjects.js";
import { Turns } from "./turns.js";

/** A commit that would take a room's recent records past either bound goes into pages, with them. */
const RECENT_RECORDS_MAX = RECORDS_KEPT / 4;
export const RECENT_BYTES_MAX = 512 * 1024;
/** More than a cursor or a tombstone can take in a record. */
const SMALL_CHANGE_BYTES = 1024;

/** What one record holds, before it has a place in the log. */
type Content = Pick<LogRecord, "root" | "greatestKey" | "commit">;

/** The rooms on one connection to the broker. */
export class BrokerRooms {
  readonly api: JetStreamApi;
  readonly heads: Heads;
  readonly #barrier: Barrier;
  readonly #log: LogWriter;
  readonly #listener: StorageListener;
  readonly #observeFlush: ObserveFlush;
  readonly #pages: Pages;
  readonly #turns: Turns;
  readonly #marks: InboxMarks;

  constructor(
    connection: NatsConnection,
    conf: ChatConf,
    listener: StorageListener,
    observeFlush: ObserveFlush,
  ) {
    this.#listener = listener;
    this.#observeFlush = observeFlush;
    this.api = new JetStreamApi(connection, conf.nats_timeout_ms);
    this.#barrier = new Barrier(this.api);
    this.#log = new LogWriter(this.api, this.#barrier, conf);
    this.#marks = new InboxMarks(this.api);
    this.#pages = new Pages(this.api, conf);
    this.heads = new Heads(this.api, this.#barrier, this.#pages, conf);
    this.#turns = new Turns(connection, conf.turn_ms);
    followFeed(connection, this.heads, {
      mayHaveJoined: (member, room) => listener.mayHaveJoined(member, room),
      mayHaveMissedNews: () => listener.mayHaveMissedNews(),
      roomChanged: (room, progress) => {
        this.#turns.roomChanged(room, progress.version);
        listener.roomChanged(room, progress);
      },
    });
  }

  /** Succeeds if the broker can take writes and answer reads. */
  async probe(): Promise<void> {
    await Promise.all([this.#barrier.pass(), this.#pages.probe()]);
  }

  async commit(change: RoomChange): Promise<boolean> {
    const { room, state } = change;
    const startedMs = performance.now();
    const gaveWay = await this.#turns.giveWay(room, state.version);
    const head = state.version > 1 && !gaveWay ? await this.heads.get(room, state.version - 1) : undefined;
    const current = !gaveWay && (head?.room.state.version ?? 0) === state.version - 1;
    const record = current ? await this.#append(head, change) : undefined;
    if (!record) {
      this.#turns.lost(room);
      return false;
    }
    this.#turns.won(room);
    this.#observeFlush(startedMs, change.messages.length);
    this.#marks.unmarkLeaves(change, record.seq);
    return true;
  }

  stage(name: string): StagedRoom {
    const churn: PageChurn = { written: [], replaced: [] };
    let content: Content | undefined;
    let room = new StoredRoom(name, new PageTree(name, this.#pages, 0), {
      state: emptyRoom(0),
      greatestKey: "",
    });
    let mayBePublished = false;
    return {
      get room(): StoredRoom {
        return room;
      },
      add: async (change) => {
        await this.#marks.markJoins(change);
        room.apply(toCommit(change));
        content = await this.#checkpoint(room, content?.root ?? 0, churn);
        room = this.heads.view(content, []);
      },
      publish: async () => {
        if (!content) return false;
        try {
          mayBePublished = (await this.#write(undefined, [], content)) !== undefined;
        } catch (error) {
          mayBePublished = isRefusal(error, "OUTCOME_UNKNOWN");
          throw error;
        }
        return mayBePublished;
      },
      discard: () => this.#pages.remove(mayBePublished ? churn.replaced : churn.written),
    };
  }

  roomNames(prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#names(roomSubject(), prefix, after, limit);
  }

  inboxNames(member: string, after: string, limit: number): Promise<string[]> {
    return this.#names(inboxSubject(member), "", after, limit);
  }

  async #append(head: Head | undefined, change: RoomChange): Promise<LogRecord | undefined> {
    await this.#marks.markJoins(change);
    const commit = toCommit(change);
    const recent = head?.records ?? [];
    const content: Content = {
      root: head?.last.root ?? 0,
      greatestKey: head?.last.greatestKey ?? "",
      commit,
    };
    if (recent.length < RECENT_RECORDS_MAX && (head?.bytes ?? 0) + bytesOf(commit) <= RECENT_BYTES_MAX) {
      return this.#write(head, recent, content);
    }
    const churn: PageChurn = { written: [], replaced: [] };
    const whole = this.heads.view(content, [...recent, content]);
    try {
      const record = await this.#write(head, [], await this.#checkpoint(whole, content.root, churn));
      this.#pages.retire(record ? churn.replaced : churn.written);
      return record;
    } catch (error) {
      if (isRefusal(error, "STORE_UNAVAILABLE")) this.#pages.retire(churn.written);
      throw error;
    }
  }

  /** Writes a room's recent commits into pages. The result is the content of a record that names them. */
  async #checkpoint(room: StoredRoom, root: number, churn: PageChurn): Promise<Content> {
    const { state, greatestKey, entries } = await room.checkpoint();
    const tree = await new PageTree(room.name, this.#pages, root).with(entries, churn);
    const commit = { room: room.name, state, rows: [], keys: [], cursors: [], tombstones: [] };
    return { root: tree.root, greatestKey, commit };
  }

  async #write(
    head: Head | undefined,
    recent: readonly LogRecord[],
    content: Content,
  ): Promise<LogRecord | undefined> {
    const { root, greatestKey, commit } = content;
    const header = {
      id: randomUUID(),
      previous: head?.last.seq ?? 0,
      root,
      greatestKey,
      recent: recent.map(({ seq }) => seq),
    };
    const record = await this.#log.write(header, commit);
    if (record) {
      this.heads.adopt(commit.room, recent, record);
      this.#listener.roomChanged(commit.room, commit.state);
    }
    return record;
  }

  async #names(pattern: string, prefix: string, after: string, limit: number): Promise<string[]> {
    const subjects = new Set(await this.api.subjects(LOG_STREAM, pattern, await this.#barrier.pass()));
    return [...subjects]
      .map((subject) => decodeName(subject.slice(pattern.length - 1)))
      .filter((name) => name.startsWith(prefix) && compareText(name, after) > 0)
      .sort(compareText)
      .slice(0, limit);
  }
}

function bytesOf({ rows, cursors, tombstones }: Commit): number {
  return rows.reduce(
    (sum, row) => sum + row.length,
    (cursors.length + tombstones.length) * SMALL_CHANGE_BYTES,
  );
}
