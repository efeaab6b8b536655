/** A room's counters. Every commit replaces them. Each is a whole number from 0, or a flag. */
export type RoomState = Readonly<NextState>;

export type NextState = ReturnType<typeof emptyRoom>;

export function emptyRoom(createdMs: number) {
  return {
    /** The number of commits so far. A room that does not exist is at 0. */
    version: 0,
    createdMs,
    closed: false,
    headSeq: 0,
    headEpochMs: 0,
    bodyBytes: 0,
    deletedCount: 0,
    cursorCount: 0,
    /** Joins and leaves so far, which tells an inbox when to look at its membership again. */
    membershipChanges: 0,
    /** Silent messages so far, edits and reactions included. */
    silentCount: 0,
    /** The time of the newest message that is not silent, or 0. */
    lastMessageMs: 0,
    /** The room's own budgets. 0 stands for the conf's. */
    bytesCliff: 0,
    msgsCliff: 0,
    /** The size of the metadata, which is kept apart so that a commit need not repeat it. */
    metadataBytes: 0,
    /** How often the metadata has changed. */
    metadataChanges: 0,
    /** The oldest seq that is not trimmed. */
    firstSeq: 1,
    /** The parts of `bodyBytes` and of `deletedCount` that went with trims. */
    trimmedBytes: 0,
    trimmedDeleted: 0,
    /** Messages erased so far, trimmed since or not, and their part of `bodyBytes`. Each is deleted too. */
    erasedCount: 0,
    erasedBytes: 0,
    /** How many rooms of this name have been destroyed. Each incarnation starts with an empty table. */
    incarnation: 0,
    /** This is only the marker of a destroyed room. Its `createdMs` is the latest time that the room gave out. */
    destroyed: false,
    /** When a room of this name was last destroyed, or 0. */
    destroyedMs: 0,
    /** Commits so far that erased, trimmed or destroyed, and how many of them the stored bytes reflect. */
    erasures: 0,
    scrubbed: 0,
    /** Some trimmed messages' keys are known only by the digests that a store on JetStream kept. */
    keyDigests: false,
    /** The head of the destroyed room whose seqs this one goes on from, or 0. */
    openedSeq: 0,
    /** A hash of the idempotency key of the call that opened the room, or 0. */
    openKey: 0,
    /** Salts the stand-ins of keys, which pass from a room to the next of its name. 0 stands for `createdMs`. */
    keySalt: 0,
    /** It was opened with members, so nobody else may read. */
    membersOnly: false,
    /** The cursors of those who joined or left, and of the latter alone. Both omit those that format 2 stored. */
    memberCount: 0,
    leftCount: 0,
    /** When the room came into this store by an import, and its head then. Both are 0 if it was opened here. */
    importedMs: 0,
    importedSeq: 0,
    /** That import was the restore of a backup. */
    restored: false,
    /** Replies and reactions so far, and the newest message that mentioned anyone. */
    replyCount: 0,
    reactionCount: 0,
    lastMentionSeq: 0,
    /** The room's own retention. 0 stands for the conf's. */
    retentionMs: 0,
    /** No message that it holds is older. It is 0 if it holds none, and may be in a room that format 2 stored. */
    oldestMs: 0,
  };
}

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
