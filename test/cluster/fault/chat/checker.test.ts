import { expect, test } from "vitest";
import { chatViolations } from "./checker.js";

/** A full room. "b" and "c" raced, "d" landed without an answer, "e" did not, and "f" was refused. */
function soundHistory() {
  const room = "lobby";
  const log = ["a", "c", "b", "d"].map((id, index) => ({ seq: index + 1, id, bytes: 10 }));
  const append = (id, start, end, outcome, more) => ({ room, id, bytes: 10, start, end, outcome, ...more });
  const cursor = (start, end, asked, deliveredSeq) => ({
    room,
    member: "bob",
    start,
    end,
    asked: { deliveredSeq: asked, readSeq: 0 },
    deliveredSeq,
    readSeq: 1,
  });
  return {
    budget: { msgs: 4, bytes: 40 },
    appends: [
      append("a", 1, 2, "stored", { seq: 1 }),
      append("b", 3, 6, "stored", { seq: 3 }),
      append("c", 4, 8, "stored", { seq: 2 }),
      append("d", 11, 12, "unknown"),
      append("e", 13, 14, "unknown"),
      append("f", 15, 16, "refused", { reason: "ROOM_MSGS_CLIFF" }),
    ],
    heads: [
      { room, start: 5, end: 7, headSeq: 1 },
      { room, start: 9, end: 10, headSeq: 3 },
    ],
    cursors: [cursor(17, 19, 3, 3), cursor(18, 20, 2, 2), cursor(21, 22, 1, 3)],
    reads: [
      { reader: "inbox", room, afterSeq: 0, seen: structuredClone(log), toEnd: true },
      { reader: "stream", room, afterSeq: 1, seen: structuredClone(log.slice(1, 3)), toEnd: false },
    ],
    rooms: { lobby: { log, bodyBytes: 40, members: ["bob"], inboxes: ["bob"], problems: [] } },
  };
}

test("a history with races and unanswered calls, but no broken promise, passes", () => {
  expect(chatViolations(soundHistory())).toEqual([]);
});

const set = Object.assign;

test.for([
  ["lost", "an acknowledged message is replaced", (h) => set(h.rooms.lobby.log[0], { id: "e" })],
  ["lost", "acknowledged messages are cut off the end", (h) => h.rooms.lobby.log.splice(2)],
  ["lost", "a whole room is gone", (h) => delete h.rooms.lobby],
  ["lost", "two writers win one seq", (h) => set(h.appends[1], { seq: 2 })],
  ["twice", "a retry is stored again", (h) => set(h.rooms.lobby.log[3], { id: "b" })],
  ["invented", "a body is altered", (h) => set(h.rooms.lobby.log[3], { id: "z" })],
  ["refused but written", "a refused append is stored", (h) => set(h.appends[3], { outcome: "refused" })],
  ["gap", "the log skips a seq", (h) => set(h.rooms.lobby.log[3], { seq: 5 })],
  ["gap", "a reader skips a seq", (h) => h.reads[0].seen.splice(1, 1)],
  ["gap", "a reader gets a seq again", (h) => h.reads[1].seen.push(h.reads[1].seen[1])],
  ["gap", "a reader starts late", (h) => h.reads[1].seen.shift()],
  ["gap", "a reader never gets the last message", (h) => h.reads[0].seen.pop()],
  ["order", "readers disagree", (h) => set(h.reads[1].seen[0], { id: "b" })],
  ["order", "a reader sees what is later undone", (h) => h.reads[0].seen.push({ seq: 5, id: "e" })],
  ["stale read", "a read misses an acknowledged write", (h) => set(h.heads[1], { headSeq: 2 })],
  ["stale read", "an append lands before an earlier one", (h) => set(h.appends[2], { start: 7 })],
  ["stale read", "a read sees a head that is later undone", (h) => set(h.heads[1], { headSeq: 5 })],
  ["cursor", "a delivered mark moves back", (h) => set(h.cursors[2], { deliveredSeq: 2 })],
  ["cursor", "a read mark moves back", (h) => set(h.cursors[2], { readSeq: 0 })],
  ["cursor", "an ack is dropped", (h) => set(h.cursors[2].asked, { deliveredSeq: 4 })],
  ["cursor", "a cursor passes the head", (h) => set(h.cursors[2], { deliveredSeq: 5 })],
  ["cursor", "more is read than delivered", (h) => set(h.cursors[2], { readSeq: 4 })],
  ["budget", "a room holds too many messages", (h) => set(h.budget, { msgs: 3 })],
  ["budget", "a room holds too many bytes", (h) => set(h.budget, { bytes: 39 })],
  ["budget", "a room miscounts its bytes", (h) => set(h.rooms.lobby, { bodyBytes: 30 })],
  ["budget", "a room refuses early", (h) => set(h.budget, { msgs: 5 })],
  ["inbox", "a member's inbox lacks the room", (h) => h.rooms.lobby.inboxes.pop()],
  ["inbox", "a room stays in the inbox of one who left", (h) => h.rooms.lobby.members.pop()],
  ["audit", "the store's own audit objects", (h) => h.rooms.lobby.problems.push("seq 2 is damaged")],
])("the rule %j fails when %s", ([rule, , doctor]) => {
  const history = soundHistory();
  doctor(history);
  expect(chatViolations(history).map((found) => found.rule)).toContain(rule);
});
