import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { MessageSchema, SubscribeResponseSchema } from "@postroom/contracts/chat";
import { expect, test } from "vitest";
import { emptyRoom } from "../../rules/room-state.js";
import { corrupt } from "../../storage/damage.js";
import { atEndOf, hasMore, startingAfter } from "./bookmark.js";
import { MessageFrames } from "./message-frames.js";
import { nextStep } from "./step.js";

const PAGE = 3;

/** A room in memory. `deleted` are pairs of a seq and the head when it was deleted. */
function roomOf({ deleted = [], damagedSeq = 0, ...counters }) {
  const tombstones = deleted.map(([seq, headSeq], index) => ({ seq, headSeq, index }));
  return {
    name: "r",
    state: { ...emptyRoom(0), deletedCount: deleted.length, ...counters },
    tombstones: async (from, limit) =>
      tombstones
        .filter(({ headSeq, index }) => (typeof from === "number" ? headSeq >= from : index > from.index))
        .slice(0, limit),
    async encodedMessages(fromSeq, toSeq) {
      if (fromSeq <= damagedSeq && damagedSeq <= toSeq) throw corrupt("r", "a row is damaged", damagedSeq);
      return Array.from({ length: toSeq - fromSeq + 1 }, (_, index) =>
        toBinary(MessageSchema, create(MessageSchema, { seq: BigInt(fromSeq + index) })),
      );
    },
  };
}

/** What a reader is told on its way from a bookmark to the room's end. */
async function told(room, from, everyTrim = false) {
  const frames = new MessageFrames({ cache_bytes_max: 100_000, page_size_max: PAGE });
  const options = { frames, bytesMax: 1000, deletionsMax: PAGE, everyTrim };
  const said = [];
  for (let bookmark = from; hasMore(bookmark, room.state, everyTrim); ) {
    const { notice = {}, messages, damage, ...step } = await nextStep(room, room.state, bookmark, options);
    expect(step.bookmark).not.toEqual(bookmark);
    bookmark = step.bookmark;
    said.push(...Object.entries(notice).map((field) => field.join(" ")));
    if (damage) said.push(`damaged ${bookmark.seq}`);
    if (messages)
      said.push(
        `${fromBinary(SubscribeResponseSchema, messages.frame.message).messages.map(({ seq }) => seq)}`,
      );
  }
  return said;
}

test("a trim goes first, then the deletions of what the reader holds, then messages a page at a time", async () => {
  const deleted = [1, 3, 6].map((seq) => [seq, 8]);
  const room = roomOf({ headSeq: 8, firstSeq: 3, deleted });

  expect(await told(room, startingAfter(4, 0), true)).toEqual([
    "trimmedThroughSeq 2",
    "deletedSeqs 3",
    "5,6,7",
    "8",
  ]);
});

test("a subscriber hears only of a trim that it is behind", async () => {
  const room = roomOf({ headSeq: 5, firstSeq: 4 });

  expect(await told(room, startingAfter(3, 0))).toEqual(["4,5"]);
  expect(await told(room, startingAfter(2, 0))).toEqual(["trimmedThroughSeq 3", "4,5"]);
});

test("a deletion is not told to a reader that holds nothing, or that has had a later message", async () => {
  const room = roomOf({ headSeq: 3, deleted: [[1, 2]] });

  expect(await told(room, startingAfter(0, 0))).toEqual(["1,2,3"]);
  expect(await told(room, startingAfter(2, 0))).toEqual(["deletedSeqs 1", "3"]);
  expect(await told(room, startingAfter(3, 0))).toEqual([]);
});

test("no message overtakes a deletion, however many pages of other deletions come before it", async () => {
  const before = roomOf({ headSeq: 1 });
  const room = roomOf({ headSeq: 5, deleted: [5, 4, 3, 2, 1].map((seq) => [seq, 5]) });

  expect(await told(room, atEndOf(before.state))).toEqual(["deletedSeqs 1", "2,3,4", "5"]);
});

test("a destroy goes ahead of the namesake, which is read from its start", async () => {
  expect(await told(roomOf({ headSeq: 2, incarnation: 1 }), startingAfter(7, 0))).toEqual([
    "destroyed true",
    "1,2",
  ]);
});

test("a damaged message is a step of its own", async () => {
  expect(await told(roomOf({ headSeq: 3, damagedSeq: 2 }), startingAfter(0, 0))).toEqual([
    "1",
    "damaged 2",
    "3",
  ]);
});

test("a deletion that comes during a step is told later, since the step's messages may not show it", async () => {
  const room = roomOf({
    headSeq: 3,
    deleted: [
      [2, 3],
      [3, 3],
    ],
  });
  const earlier = { ...room.state, deletedCount: 1 };
  const frames = new MessageFrames({ cache_bytes_max: 100_000, page_size_max: PAGE });
  const options = { frames, bytesMax: 1000, deletionsMax: PAGE, everyTrim: false };

  const { bookmark, messages } = await nextStep(room, earlier, startingAfter(1, 0), options);
  expect(messages.lastSeq).toBe(3);
  expect(await told(room, bookmark)).toEqual(["deletedSeqs 3"]);
});
