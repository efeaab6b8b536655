import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { draftOf, idempotencyKeyOf, postOf } from "../post.js";
import { Posts } from "./posts.js";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

function heapUsed() {
  collect();
  return process.memoryUsage().heapUsed;
}

test.each([
  ["short threads, all in the view", 17_000, (n) => ({ threadId: `w${n}/t`, text: `post ${n}` })],
  ["short threads, few in the view", 10, (n) => ({ threadId: `w${n}/t`, text: `post ${n}` })],
  ["one long thread", 10, (n) => ({ threadId: "w1/t", text: `post ${n}` })],
  ["threads with one reply", 10, (n) => ({ threadId: `w${n - (n % 2)}/t`, text: `post ${n}` })],
  ["posts to many personas", 10, (n) => ({ toPersona: `helper ${n >> 1}`, text: `post ${n}` })],
  ["texts with one wide character", 17_000, (n) => ({ text: `${n} 語`.padEnd(500, "x") })],
])(
  "the bytes that are counted for %s are at least those taken, and not twice as many",
  (_, max_posts, fieldsOf) => {
    const before = heapUsed();
    const posts = new Posts({
      max_posts,
      versions_max: 1,
      thread_followers_max: 32,
      watch_buffer_events: 1,
      store: "embedded",
    });
    // Just past a power of two, where V8's maps have the most room to spare.
    for (let n = 1; n <= 17_000; n++) {
      const sent = {
        v: 1,
        paneId: `w${n}`,
        persona: "planner",
        kind: "note",
        threadId: "",
        toPaneId: "",
        toPersona: "",
        toPaneIds: [],
      };
      const fields = { ...JSON.parse(JSON.stringify({ ...sent, ...fieldsOf(n) })), ts: BigInt(n) };
      posts.add(
        postOf(draftOf(fields, Date.now(), idempotencyKeyOf("w", `${n}`)), { ordinal: n, root: true }),
      );
    }

    const share = (heapUsed() - before) / posts.bytes;

    expect(share).toBeLessThanOrEqual(1);
    expect(share).toBeGreaterThan(0.5);
  },
);
