/** What a back end provides for the feed. Failures are as in ChatStorage. */
export interface FeedStorage {
  readonly changes: ChangeLog;
  readonly records: GroupRecords;
  /** Only a shared back end has other replicas. */
  readonly peers?: Peers;
}

/** A point in the store's order of commits: a number for each shard. A shard that is left out is at 0. */
export type Point = readonly number[];

export interface ChangedRooms {
  /** Each with a version that holds its change, if one is known, to ask `ChatStorage.room` for. */
  readonly rooms: Map<string, number | undefined>;
  /** The point that this page goes up to. */
  readonly reached: Point;
}

/** Finds the rooms that have changed, at a cost that does not depend on the number of other rooms. */
export interface ChangeLog {
  /** A point past every commit that was acknowledged before this call, on any replica. */
  now(): Promise<Point>;

  /** Up to this point, the listener has heard of every commit, or has been told that it missed some. */
  heard(): Point;

  /**
   * About `limit` of the rooms with a commit past `after`, going no further than `through`. A room that also
   * has a commit past `reached` may be left for the page that holds that one.
   */
  between(after: Point, through: Point, limit: number): Promise<ChangedRooms>;
}

export interface Revised {
  /** Rises with each write. */
  readonly revision: number;
  readonly value: unknown;
}

/** Small JSON values under keys, which are words of `a-z0-9` with dots between them. */
export interface GroupRecords {
  /** The answer may be out of date, but is no older than `revisionMin`, a revision that was seen before. */
  read(key: string, revisionMin?: number): Promise<Revised | undefined>;

  /**
   * Compare-and-set, where 0 stands for no record. Gives the new revision once it is flushed, or undefined
   * after a conflict, which does not prove that the value was not stored.
   */
  write(key: string, value: unknown, revision: number): Promise<number | undefined>;

  /** Removes every record whose key has this first word. */
  removeAll(word: string): Promise<void>;
}

/** Short messages between replicas. Any may be lost. */
export interface Peers {
  /** With no replica, to all of them, this one included. */
  tell(replica: string | undefined, text: string): void;
  /** Takes the messages to all, and those to `replica`. */
  listen(replica: string, hear: (text: string) => void): void;
}
