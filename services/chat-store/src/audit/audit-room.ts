import { isRefusal } from "@postroom/shared/refusal";
import { storedBytes } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { intactMessages } from "../read/intact-messages.js";
import { editsOf } from "../read/links.js";
import { type Pace, RoomWalk } from "../read/walk.js";
import { isErased } from "../rules/erasure.js";
import { type ChatMessage, countMessage, scopedKey } from "../rules/room.js";
import { emptyRoom, type RoomState } from "../rules/room-state.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { ConversationAudit } from "./conversation-audit.js";

/** Each message or tombstone costs a look-up in an index, so a turn takes far fewer than a page. */
const ITEMS_PER_TURN = 200;

/** Reads a whole room, and gives what does not add up: at most a page of problems. */
export async function auditRoom(
  storage: ChatStorage,
  conf: ChatConf,
  name: string,
  pace: Pace,
): Promise<string[]> {
  const problems: string[] = [];
  const gather = async (check: AsyncIterable<string>): Promise<void> => {
    try {
      for await (const problem of check) if (problems.push(problem) > conf.page_size_default) return;
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
      problems.push(error.message);
    }
  };
  let walk: RoomWalk | undefined;
  await gather(
    (async function* start(): AsyncGenerator<string> {
      walk = await RoomWalk.start(storage, conf, name, pace, conf.page_bytes_max);
      const room = await walk.view();
      yield* await storage.hiddenProblems(room);
      const { state } = room;
      const deleted = await room.countDeletedAfter(state.firstSeq - 1);
      // The count of a room that changed meanwhile may be of either version.
      if (room.state.deletedCount === state.deletedCount && room.state.firstSeq === state.firstSeq)
        yield* mismatch("messages are marked deleted", deleted, state.deletedCount - state.trimmedDeleted);
      yield* cursorProblems(walk);
    })(),
  );
  if (walk) {
    await gather(metadataProblems(walk));
    await gather(tombstoneProblems(walk, pace));
    await gather(messageProblems(walk, pace, conf.page_bytes_max));
  }
  const shown = problems.slice(0, conf.page_size_default);
  return shown.length < problems.length ? [...shown, "there are more problems than these"] : shown;
}

async function* messageProblems(walk: RoomWalk, pace: Pace, bytesMax: number): AsyncGenerator<string> {
  const { firstSeq, headSeq } = walk.state;
  const counted = { ...emptyRoom(0), firstSeq };
  const conversations = new ConversationAudit(walk, pace, bytesMax);
  let damaged = false;
  for (let seq = firstSeq; seq <= headSeq; ) {
    await pace.turn("bulk");
    const { messages, damage } = await intactMessages(
      (lastSeq) => walk.messages(seq, lastSeq, bytesMax),
      seq,
      Math.min(headSeq, seq + ITEMS_PER_TURN - 1),
    );
    const room = await walk.view();
    yield* (await Promise.all(messages.map((message) => indexProblems(room, message)))).flat();
    yield* await conversations.problemsIn(messages);
    for (const message of messages) {
      if (message.epochMs < counted.headEpochMs) yield `seq ${seq} is dated before the one ahead of it`;
      countMessage(counted, message);
      seq++;
    }
    if (damage) {
      yield damage.message;
      damaged = true;
      seq++;
    }
  }
  if (damaged) return;
  yield* counterProblems(counted, walk.state);
  yield* conversations.countProblems();
}

/** `counted` is of the messages that the room holds. */
function* counterProblems(counted: RoomState, state: RoomState): Generator<string> {
  yield* mismatch("body bytes are stored", counted.bodyBytes, storedBytes(state));
  // The counters include trimmed messages, and those whose damaged rows were erased.
  const isWhole = state.firstSeq === 1 && state.erasedCount === 0;
  if (isWhole) yield* mismatch("silent messages are stored", counted.silentCount, state.silentCount);
  if (isWhole || counted.replyCount > state.replyCount)
    yield* mismatch("replies are stored", counted.replyCount, state.replyCount);
  if (isWhole || counted.reactionCount > state.reactionCount)
    yield* mismatch("reactions are stored", counted.reactionCount, state.reactionCount);
  if (counted.lastMentionSeq > state.lastMentionSeq)
    yield* mismatch("is the last seq with a mention", counted.lastMentionSeq, state.lastMentionSeq);
  if (counted.lastMessageMs > state.lastMessageMs)
    yield* mismatch("is the time of the last message", counted.lastMessageMs, state.lastMessageMs);
  if (state.erasedCount === 0 && counted.oldestMs < state.oldestMs)
    yield* mismatch("is the time of the oldest message", counted.oldestMs, state.oldestMs);
}

async function indexProblems(room: RoomView, message: ChatMessage): Promise<string[]> {
  const { seq, key, replacesSeq } = message;
  const problems: string[] = [];
  if (isErased(message) && !(await room.isDeleted(seq)))
    problems.push(`seq ${seq} is erased but not deleted`);
  if (key && !isErased(message) && (await room.seqOfKey(scopedKey(message))) !== seq)
    problems.push(`the key of seq ${seq} does not lead to it`);
  if (replacesSeq === 0) return problems;
  if (!(await editsOf(room, replacesSeq)).includes(seq))
    problems.push(`seq ${seq} is not among the edits of seq ${replacesSeq}`);
  if ((await room.isDeleted(replacesSeq)) && !(await room.isDeleted(seq)))
    problems.push(`seq ${replacesSeq} is deleted, and its edit ${seq} is not`);
  return problems;
}

async function* metadataProblems(walk: RoomWalk): AsyncGenerator<string> {
  yield* mismatch("bytes of metadata are stored", (await walk.metadata).length, walk.state.metadataBytes);
}

async function* cursorProblems(walk: RoomWalk): AsyncGenerator<string> {
  const cursors = await walk.cursors;
  for (const { member, readSeq, deliveredSeq } of cursors) {
    if (readSeq <= deliveredSeq && deliveredSeq <= walk.state.headSeq) continue;
    yield `the cursor of ${quote(member)} has read ${readSeq} and delivered ${deliveredSeq} of ${walk.state.headSeq}`;
  }
  // Members may have been added while the cursors were read. A removal would have ended the walk.
  const { cursorCount } = (await walk.view()).state;
  if (cursors.length < walk.state.cursorCount || cursors.length > cursorCount)
    yield* mismatch("cursors are stored", cursors.length, walk.state.cursorCount);
}

async function* tombstoneProblems(walk: RoomWalk, pace: Pace): AsyncGenerator<string> {
  let count = 0;
  let after: TombstonePlace | undefined;
  do {
    await pace.turn("bulk");
    const { page, next } = await walk.tombstones(after, ITEMS_PER_TURN);
    const room = await walk.view();
    const marked = await Promise.all(page.map(({ seq }) => room.isDeleted(seq)));
    for (const [at, { seq, headSeq }] of page.entries()) {
      if (seq < 1 || seq > headSeq || headSeq > walk.state.headSeq)
        yield `the tombstone of seq ${seq} is out of range`;
      else if (!marked[at]) yield `seq ${seq} has a tombstone but is not marked deleted`;
    }
    count += page.length;
    after = next;
  } while (after);
  yield* mismatch("tombstones are stored", count, walk.state.deletedCount - walk.state.trimmedDeleted);
}

function mismatch(what: string, found: number, counted: number): string[] {
  return found === counted ? [] : [`${found} ${what}, but the room's counter says ${counted}`];
}
