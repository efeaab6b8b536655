import { expect, test } from "vitest";
import { boardViolations } from "./checker.js";

/**
 * "a" was retried, "b" landed without an answer and "c" did not land. "n2" was lost in an election. Both watchers
 * saw "b" at a provisional ordinal: one was told so by a gap, and the other resumed from before it.
 */
function soundHistory() {
  const list = () => ["a", "n1", "m1", "b", "n3"].map((id, index) => ({ ordinal: index + 1, id }));
  const early = () => ({ posts: [...list().slice(0, 2), { ordinal: 3, id: "b" }] });
  return {
    posts: [{ id: "a", ordinal: 1, again: 1 }, { id: "b" }, { id: "c" }],
    published: [
      { id: "m1", publisher: "m", healthy: true },
      { id: "n1", publisher: "n", healthy: true },
      { id: "n2", publisher: "n", healthy: false },
      { id: "n3", publisher: "n", healthy: false },
    ],
    watches: [
      { watcher: "stays", afterOrdinal: 0, frames: [early(), { gap: [3, 3], posts: list().slice(3) }] },
      { watcher: "resumes", afterOrdinal: 0, frames: [early()] },
      { watcher: "resumes", afterOrdinal: 2, frames: [{ posts: list().slice(2) }] },
    ],
    lists: [list(), list()],
  };
}

test("a history with retries, allowed losses and provisional ordinals passes", () => {
  expect(boardViolations(soundHistory())).toEqual([]);
});

const set = Object.assign;
const resumed = (history) => history.watches[2].frames[0];

test("a replica that was behind may take back the ordinal at which a watch resumed", () => {
  const history = soundHistory();
  set(resumed(history), { gap: [2, 2], durableOrdinal: 1 });
  expect(boardViolations(history)).toEqual([]);
});

test.for([
  ["post lost", "a durable post is not stored", (h) => set(h.posts[2], { ordinal: 6 })],
  ["post lost", "a durable post has another ordinal", (h) => set(h.posts[1], { ordinal: 3 })],
  ["post lost", "a retry is told another ordinal", (h) => set(h.posts[0], { again: 2 })],
  ["post twice", "a retry is stored again", (h) => h.lists[0].push({ ordinal: 6, id: "b" })],
  ["post twice", "a NATS post is stored again", (h) => h.lists[0].push({ ordinal: 6, id: "n3" })],
  ["post invented", "a text is altered", (h) => set(h.lists[0][3], { id: "z" })],
  ["ordinals", "the record skips an ordinal", (h) => set(h.lists[0][4], { ordinal: 6 })],
  ["ordinals", "an ordinal is given twice", (h) => set(h.lists[0][4], { ordinal: 4 })],
  ["intake lost", "healthy brokers lose a post", (h) => set(h.published[2], { healthy: true })],
  ["intake order", "a publisher's posts change places", (h) => h.published.reverse()],
  ["replicas", "the replicas list different posts", (h) => set(h.lists[1][3], { id: "c" })],
  ["replicas", "a replica lists too few", (h) => h.lists[1].pop()],
  ["replicas", "a replica lists too many", (h) => h.lists[1].push({ ordinal: 6, id: "c" })],
  ["watch order", "a watch skips a post", (h) => resumed(h).posts.splice(1, 1)],
  ["watch order", "a watch repeats a post", (h) => resumed(h).posts.push({ ordinal: 5, id: "n3" })],
  ["watch order", "a gap hides stored posts", (h) => set(resumed(h), { gap: [3, 5], posts: [] })],
  ["watch order", "a gap takes back a final ordinal", (h) => set(resumed(h), { gap: [2, 2] })],
  ["watcher", "a provisional ordinal is not taken back", (h) => delete h.watches[0].frames[1].gap],
  [
    "watcher",
    "a provisional ordinal passes for final",
    (h) => set(h.watches[2], { afterOrdinal: 3 }).frames[0].posts.shift(),
  ],
  ["watcher", "a watcher never gets the last post", (h) => resumed(h).posts.pop()],
  [
    "watcher",
    "a watcher keeps a post that is not stored",
    (h) => resumed(h).posts.push({ ordinal: 6, id: "c" }),
  ],
])("the rule %j fails when %s", ([rule, , doctor]) => {
  const history = soundHistory();
  doctor(history);
  expect(boardViolations(history).map((found) => found.rule)).toContain(rule);
});
