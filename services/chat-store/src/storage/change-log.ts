/** A place in the store's order of commits. Later commits have higher points, with gaps. */
export type Point = number;

export interface ChangedRooms {
  /** Each with a version that holds its change, to ask `ChatStorage.room` for. */
  readonly rooms: Map<string, number>;
  /** The point that this page goes up to. */
  readonly reached: Point;
}

/** Finds the rooms that have changed, at a cost that does not depend on the number of other rooms. */
export interface ChangeLog {
  /** A point past every commit that was acknowledged before this call, on any replica. */
  now(): Promise<Point>;
  /** Up to this point, the listener has heard of every commit, or has been told that it missed some. */
  heard(): Point;
  /** Resolves once `heard` is past every commit that was acknowledged before this call. */
  catchUp(): Promise<void>;
  /**
   * About `limit` of the rooms with a commit past `after`, going no further than `through`. A room that also
   * has a commit past `reached` may be left for the page that holds that one.
   */
  between(after: Point, through: Point, limit: number): Promise<ChangedRooms>;
}
