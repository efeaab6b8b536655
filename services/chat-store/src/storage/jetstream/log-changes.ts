import { scan } from "@postroom/broker/jetstream/scan";
import type { ChangedRooms, ChangeLog, Point } from "../feed-storage.js";
import { versionIn } from "./news.js";
import type { Shard } from "./shard.js";
import type { Shards } from "./shards.js";
import { DIRECTORY, decodeName } from "./subjects.js";

/** A busy room has many records, so a page reads up to this many for each room that it may give. */
const RECORDS_PER_ROOM = 8;
const READ_BYTES_MAX = 1024 * 1024;

/**
 * Finds changed rooms in the shards' logs, where a point is a stream seq for each. A log drops a room's older
 * records but never its newest, so a room that changed after a seq always has a record after it.
 */
export class LogChanges implements ChangeLog {
  readonly #shards: Shards;

  constructor(shards: Shards) {
    this.#shards = shards;
  }

  now(): Promise<Point> {
    return this.#shards.askAll(({ barrier }) => barrier.pass());
  }

  heard(): Point {
    return this.#shards.all.map(({ snapshots }) => snapshots.heard.reachedSeq);
  }

  async between(after: Point, through: Point, limit: number): Promise<ChangedRooms> {
    const share = Math.ceil(limit / this.#shards.all.length);
    const pages = await this.#shards.askAll((shard) =>
      changedIn(shard, after[shard.index] ?? 0, through[shard.index] ?? 0, share),
    );
    return {
      rooms: new Map(pages.flatMap(({ rooms }) => [...rooms])),
      reached: pages.map(({ reachedSeq }) => reachedSeq),
    };
  }
}

async function changedIn(
  { link, subjects }: Shard,
  afterSeq: number,
  lastSeq: number,
  limit: number,
): Promise<{ rooms: ChangedRooms["rooms"]; reachedSeq: number }> {
  const rooms = new Map<string, number | undefined>();
  if (afterSeq >= lastSeq) return { rooms, reachedSeq: afterSeq };
  const ofRoom = subjects.room().slice(0, -1);
  const ofDirectory = subjects.room(DIRECTORY);
  // A reader of only the rooms' subjects would have the broker go through all of those subjects first.
  const span = { stream: subjects.logStream, subject: ">", afterSeq, lastSeq, headersOnly: true };
  let read = 0;
  for await (const messages of scan(await link.connection(), span, {
    messages: limit,
    bytes: READ_BYTES_MAX,
  })) {
    for (const { seq, subject, headers } of messages) {
      if (subject.startsWith(ofRoom) && subject !== ofDirectory)
        rooms.set(decodeName(subject.slice(ofRoom.length)), versionIn(headers));
      if (rooms.size === limit || ++read === limit * RECORDS_PER_ROOM) return { rooms, reachedSeq: seq };
    }
  }
  return { rooms, reachedSeq: lastSeq };
}
