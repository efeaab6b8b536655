export interface StoredRecord {
  readonly key: string;
  /** Changes with each write, and is never 0. */
  readonly revision: number;
  readonly value: unknown;
}

/**
 * Small JSON values that belong to no one room. Reads are current, and writes that are asked for in one turn of the
 * event loop share a flush. The keys are:
 *
 *     devices/<member>           the member's list of devices
 *     left/<member>\t<room>      that the member is out of the room, until its devices have been told
 *     erasures                   the members that are being erased
 *     restore                    the restore that `serve --restore` began or finished
 *     groups                     the feed's groups
 *     group/<id>/room/<room>     how far a group has got in a room
 *     group/<id>/passed          what its workers gave up on
 *     group/<id>/...             what else a group keeps, which is of use in this store only
 */
export interface RecordStore {
  read(key: string): Promise<StoredRecord | undefined>;
  /** Up to `limit` records whose keys start with `prefix` and sort after `after`, in order. */
  list(prefix: string, after: string, limit: number): Promise<StoredRecord[]>;
  /**
   * Compare-and-set, where revision 0 stands for no record and the value null removes it. True once it is flushed,
   * and false if nothing was written.
   */
  write(key: string, value: unknown, revision: number): Promise<boolean>;
}
