import { expect, test } from "vitest";
import { erasureViolations } from "./checker.js";

const room = "r";
const [old, trimmed, erased, kept] = [
  { seq: 1, epochMs: 100, id: "old" },
  { seq: 2, epochMs: 200, id: "trimmed" },
  { seq: 3, epochMs: 201, id: "erased" },
  { seq: 4, epochMs: 202, id: "kept" },
];
const sent = (message) => ({ type: "message", room, ...message });
const told = (type, seq) => ({ type, room, seq });

/** A room is destroyed, and its namesake is trimmed and erased from. The group gets one message twice. */
function soundHistory() {
  const removal = (how, createdMs, fromSeq, throughSeq, start) => ({
    room,
    how,
    createdMs,
    fromSeq,
    throughSeq,
    start,
    end: start + 2,
  });
  const start = [sent(old), told("destroyed"), sent(trimmed), sent(erased), sent(kept)];
  return {
    lives: { [room]: [100, 200] },
    appends: [
      { room, ...old, start: 1, end: 2 },
      ...[trimmed, erased, kept].map((message) => ({ room, ...message, start: 6, end: 7 })),
    ],
    removals: [
      removal("destroy", 100, 1, 999, 3),
      removal("trim", 200, 1, 2, 10),
      removal("erase", 200, 3, 3, 20),
    ],
    reads: [{ room, start: 11, messages: [trimmed, erased, kept] }],
    followers: {
      inbox: { kind: "inbox", events: [...start, told("deleted", 3)] },
      group: { kind: "group", events: [...start, told("trimmed", 2), told("deleted", 3), sent(kept)] },
    },
    ends: [{ room, start: 30, firstSeq: 3, messages: [kept], problems: [] }],
    rows: [{ room, id: kept.id }],
  };
}

test("a history with a read that races a trim, and a repeat to a worker, passes", () => {
  expect(erasureViolations(soundHistory())).toEqual([]);
});

const inbox = (history) => history.followers.inbox.events;
const group = (history) => history.followers.group.events;

test("a group may hear nothing of a room that was destroyed before it came to it", () => {
  const history = soundHistory();
  group(history).splice(0, 2);
  expect(erasureViolations(history)).toEqual([]);
});

test.for([
  ["reordered", "the group starts past the first message of a later room", (h) => group(h).splice(0, 3)],
  ["lost", "a message goes that nobody removed", (h) => h.removals.pop()],
  ["lost", "the group never gets the last message", (h) => group(h).splice(4, 4, told("trimmed", 3))],
  ["brought back", "a read after a trim has its message", (h) => Object.assign(h.reads[0], { start: 13 })],
  ["brought back", "an erased message is there at the end", (h) => h.ends[0].messages.unshift(erased)],
  ["brought back", "a replica serves the destroyed room", (h) => h.reads[0].messages.push(old)],
  [
    "twice",
    "a namesake has an old message",
    (h) => h.ends[0].messages.push({ ...old, seq: 5, epochMs: 203 }),
  ],
  ["brought back", "a worker gets a message after its erasure", (h) => group(h).push(sent(erased))],
  ["brought back", "a worker gets a message after its trim", (h) => group(h).push(sent(trimmed))],
  ["twice", "a late retry is stored again", (h) => h.ends[0].messages.push({ ...erased, seq: 5 })],
  ["reordered", "readers disagree", (h) => h.reads[0].messages.push({ ...kept, id: "other" })],
  ["reordered", "a worker gets a later message first", (h) => group(h).splice(3, 0, sent(kept))],
  ["reordered", "the inbox gets a message again", (h) => inbox(h).push(sent(kept))],
  ["namesake", "the inbox takes the new room for the old", (h) => inbox(h).splice(1, 1)],
  ["not told", "the inbox misses an erasure", (h) => inbox(h).pop()],
  ["not told", "the group misses a trim", (h) => group(h).splice(5, 1)],
  ["left behind", "Compact leaves a trimmed body", (h) => h.rows.push({ room, id: trimmed.id })],
  ["audit", "the store's own audit objects", (h) => h.ends[0].problems.push("seq 3 is damaged")],
])("the rule %j fails when %s", ([rule, , doctor]) => {
  const history = soundHistory();
  doctor(history);
  expect(erasureViolations(history).map((found) => found.rule)).toContain(rule);
});
