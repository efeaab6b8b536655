import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { scopedKey } from "../rules/room.js";
import type { ChatStorage } from "../storage/storage.js";
import { intactMessages } from "./intact-messages.js";
import { existingRoom, RoomWalk } from "./walk.js";

/** Reads a whole room, and gives what does not add up: at most a page of problems. */
export async function auditRoom(
  storage: ChatStorage,
  conf: ChatConf,
  name: string,
  signal: AbortSignal,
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
      const room = await existingRoom(storage, name);
      walk = new RoomWalk(storage, conf, room, signal);
      const [deleted] = await Promise.all([room.countDeletedAfter(0), walk.cursors]);
      yield* mismatch("messages are marked deleted", deleted, walk.state.deletedCount);
      yield* cursorProblems(walk);
    })(),
  );
  if (walk) for (const check of [tombstoneProblems, messageProblems]) await gather(check(walk));
  const shown = problems.slice(0, conf.page_size_default);
  return shown.length < problems.length ? [...shown, "there are more problems than these"] : shown;
}

async function* messageProblems(walk: RoomWalk): AsyncGenerator<string> {
  const { headSeq, bodyBytes } = walk.state;
  let bytes = 0;
  let epochMs = 0;
  let damaged = false;
  for (let seq = 1; seq <= headSeq; ) {
    const { messages, damage } = await intactMessages((lastSeq) => walk.messages(seq, lastSeq), seq, headSeq);
    const room = await walk.view();
    for (const message of messages) {
      if (message.epochMs < epochMs) yield `seq ${seq} is dated before the one ahead of it`;
      if (message.key && (await room.seqOfKey(scopedKey(message))) !== seq)
        yield `the key of seq ${seq} does not lead to it`;
      epochMs = message.epochMs;
      bytes += message.body.length;
      seq++;
    }
    if (damage) {
      yield damage.message;
      damaged = true;
      seq++;
    }
  }
  if (!damaged) yield* mismatch("body bytes are stored", bytes, bodyBytes);
}

async function* cursorProblems(walk: RoomWalk): AsyncGenerator<string> {
  const cursors = await walk.cursors;
  for (const { member, readSeq, deliveredSeq } of cursors) {
    if (readSeq <= deliveredSeq && deliveredSeq <= walk.state.headSeq) continue;
    yield `the cursor of ${quote(member)} has read ${readSeq} and delivered ${deliveredSeq} of ${walk.state.headSeq}`;
  }
  yield* mismatch("cursors are stored", cursors.length, walk.state.cursorCount);
}

async function* tombstoneProblems(walk: RoomWalk): AsyncGenerator<string> {
  let count = 0;
  for await (const page of walk.tombstones()) {
    const room = await walk.view();
    for (const { seq, headSeq } of page) {
      if (seq < 1 || seq > headSeq || headSeq > walk.state.headSeq)
        yield `the tombstone of seq ${seq} is out of range`;
      else if (!(await room.isDeleted(seq))) yield `seq ${seq} has a tombstone but is not marked deleted`;
    }
    count += page.length;
  }
  yield* mismatch("tombstones are stored", count, walk.state.deletedCount);
}

function mismatch(what: string, found: number, counted: number): string[] {
  return found === counted ? [] : [`${found} ${what}, but the room's counter says ${counted}`];
}
