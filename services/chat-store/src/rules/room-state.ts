/** A room's counters. Every commit replaces them. Each is a whole number from 0, or a flag. */
export interface RoomState {
  /** The number of commits so far. A room that does not exist is at 0. */
  readonly version: number;
  readonly createdMs: number;
  readonly closed: boolean;
  readonly headSeq: number;
  readonly headEpochMs: number;
  readonly bodyBytes: number;
  readonly deletedCount: number;
  readonly cursorCount: number;
  /** Joins and leaves so far, which tells an inbox when to look at its membership again. */
  readonly membershipChanges: number;
  /** Silent messages so far, edits and reactions included. */
  readonly silentCount: number;
  /** The time of the newest message that is not silent, or 0. */
  readonly lastMessageMs: number;
  /** The room's own budgets. 0 stands for the conf's. */
  readonly bytesCliff: number;
  readonly msgsCliff: number;
  /** The size of the metadata, which is kept apart so that a commit need not repeat it. */
  readonly metadataBytes: number;
  /** How often the metadata has changed. */
  readonly metadataChanges: number;
  /** The oldest seq that is not trimmed. */
  readonly firstSeq: number;
  /** The parts of `bodyBytes` and of `deletedCount` that went with trims. */
  readonly trimmedBytes: number;
  readonly trimmedDeleted: number;
  /** Messages erased so far, trimmed since or not, and their part of `bodyBytes`. Each is deleted too. */
  readonly erasedCount: number;
  readonly erasedBytes: number;
  /** How many rooms of this name have been destroyed. Each incarnation starts with an empty table. */
  readonly incarnation: number;
  /** This is only the marker of a destroyed room. Its `createdMs` is the latest time that the room gave out. */
  readonly destroyed: boolean;
  /** When a room of this name was last destroyed, or 0. */
  readonly destroyedMs: number;
  /** Commits so far that erased, trimmed or destroyed, and how many of them the stored bytes reflect. */
  readonly erasures: number;
  readonly scrubbed: number;
  /** Some trimmed messages' keys are known only by the digests that a store on JetStream kept. */
  readonly keyDigests: boolean;
  /** The head of the destroyed room whose seqs this one goes on from, or 0. */
  readonly openedSeq: number;
  /** A hash of the idempotency key of the call that opened the room, or 0. */
  readonly openKey: number;
  /** Salts the stand-ins of keys, which pass from a room to the next of its name. 0 stands for `createdMs`. */
  readonly keySalt: number;
  /** It was opened with members, so nobody else may read. */
  readonly membersOnly: boolean;
  /** The cursors of those who joined or left, and of the latter alone. Both omit those that format 2 stored. */
  readonly memberCount: number;
  readonly leftCount: number;
  /** When the room came into this store by an import, and its head then. Both are 0 if it was opened here. */
  readonly importedMs: number;
  readonly importedSeq: number;
  /** That import was the restore of a backup. */
  readonly restored: boolean;
  /** Replies and reactions so far, and the newest message that mentioned anyone. */
  readonly replyCount: number;
  readonly reactionCount: number;
  readonly lastMentionSeq: number;
  /** The room's own retention. 0 stands for the conf's. */
  readonly retentionMs: number;
  /** No message that it holds is older. It is 0 if it holds none, and may be in a room that format 2 stored. */
  readonly oldestMs: number;
}

export function emptyRoom(createdMs: number): RoomState {
  return {
    version: 0,
    createdMs,
    closed: false,
    headSeq: 0,
    headEpochMs: 0,
    bodyBytes: 0,
    deletedCount: 0,
    cursorCount: 0,
    membershipChanges: 0,
    silentCount: 0,
    lastMessageMs: 0,
    bytesCliff: 0,
    msgsCliff: 0,
    metadataBytes: 0,
    metadataChanges: 0,
    firstSeq: 1,
    trimmedBytes: 0,
    trimmedDeleted: 0,
    erasedCount: 0,
    erasedBytes: 0,
    incarnation: 0,
    destroyed: false,
    destroyedMs: 0,
    erasures: 0,
    scrubbed: 0,
    keyDigests: false,
    openedSeq: 0,
    openKey: 0,
    keySalt: 0,
    membersOnly: false,
    memberCount: 0,
    leftCount: 0,
    importedMs: 0,
    importedSeq: 0,
    restored: false,
    replyCount: 0,
    reactionCount: 0,
    lastMentionSeq: 0,
    retentionMs: 0,
    oldestMs: 0,
  };
}

export type NextState = { -readonly [Field in keyof RoomState]: RoomState[Field] };

/** A copy at the next version. It runs for every commit, and a spread or `Object.assign` is many times slower. */
export function successor(state: RoomState): NextState {
  return {
    version: state.version + 1,
    createdMs: state.createdMs,
    closed: state.closed,
    headSeq: state.headSeq,
    headEpochMs: state.headEpochMs,
    bodyBytes: state.bodyBytes,
    deletedCount: state.deletedCount,
    cursorCount: state.cursorCount,
    membershipChanges: state.membershipChanges,
    silentCount: state.silentCount,
    lastMessageMs: state.lastMessageMs,
    bytesCliff: state.bytesCliff,
    msgsCliff: state.msgsCliff,
    metadataBytes: state.metadataBytes,
    metadataChanges: state.metadataChanges,
    firstSeq: state.firstSeq,
    trimmedBytes: state.trimmedBytes,
    trimmedDeleted: state.trimmedDeleted,
    erasedCount: state.erasedCount,
    erasedBytes: state.erasedBytes,
    incarnation: state.incarnation,
    destroyed: state.destroyed,
    destroyedMs: state.destroyedMs,
    erasures: state.erasures,
    scrubbed: state.scrubbed,
    keyDigests: state.keyDigests,
    openedSeq: state.openedSeq,
    openKey: state.openKey,
    keySalt: state.keySalt,
    membersOnly: state.membersOnly,
    memberCount: state.memberCount,
    leftCount: state.leftCount,
    importedMs: state.importedMs,
    importedSeq: state.importedSeq,
    restored: state.restored,
    replyCount: state.replyCount,
    reactionCount: state.reactionCount,
    lastMentionSeq: state.lastMentionSeq,
    retentionMs: state.retentionMs,
    oldestMs: state.oldestMs,
  };
}

/** Counters as they were stored, with those that their format lacked. Format 1 had no silent messages. */
export function withDefaults(stored: Partial<RoomState>): RoomState {
  return Object.assign(emptyRoom(0), { lastMessageMs: stored.headEpochMs ?? 0 }, stored);
}
