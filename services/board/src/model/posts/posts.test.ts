import fc from "fast-check";
import { expect, test } from "vitest";
import { draftOf, postOf } from "../post.js";
import { threadsByActivity } from "./listing.js";
import { Posts } from "./posts.js";

const blank = { v: 1, persona: "", kind: "", text: "", ts: 0n, toPaneId: "", toPersona: "", toPaneIds: [] };
const anyPost = fc.record({
  paneId: fc.constantFrom("w1", "w2"),
  threadId: fc.constantFrom("", "w1/a", "w1/b", "w2/a", "other"),
});

function postsOf(store, maxPosts, sent) {
  const posts = new Posts({
    max_posts: maxPosts,
    versions_max: 1,
    thread_followers_max: 8,
    watch_buffer_events: 1,
    store,
  });
  const all = sent.map((fields, place) => {
    const draft = draftOf({ ...blank, ...fields }, 0);
    const post = postOf(draft, { ordinal: place + 1, root: posts.view.wouldBeRoot(draft) });
    posts.add(post);
    return post;
  });
  return { posts, all };
}

const scenario = [fc.integer({ min: 1, max: 12 }), fc.array(anyPost, { maxLength: 60, size: "max" })];

test("the threads by activity are those of the newest posts, whole and under their first root", () => {
  const property = fc.property(...scenario, (maxPosts, sent) => {
    const { posts, all } = postsOf("embedded", maxPosts, sent);
    const threadOf = (post) => post.threadId || post;
    const expected = [...new Set(all.slice(-maxPosts).reverse().map(threadOf))].map((thread) => {
      const members = all.filter((post) => threadOf(post) === thread);
      const root = members.find(({ paneId, threadId }) => !threadId || threadId.startsWith(paneId));
      return [root, ...members.filter((post) => post !== root).reverse()].map((post) => post?.ordinal);
    });

    const listed = [...threadsByActivity(posts, maxPosts, all.length)];

    expect(listed.map(({ root, replies }) => [root, ...replies()].map((one) => one?.ordinal))).toEqual(
      expected,
    );
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test.each(["embedded", "none"])(
  "nothing stays counted once all has expired and been shed, on %s",
  (store) => {
    const property = fc.property(...scenario, fc.nat(60), (maxPosts, sent, floor) => {
      const { posts } = postsOf(store, maxPosts, sent);

      posts.raiseFloor(Math.min(floor, sent.length));
      posts.raiseFloor(sent.length + 1);
      posts.shed(Number.POSITIVE_INFINITY, sent.length);

      expect([posts.bytes, posts.index.recorded, [...posts.index.outlines()]]).toEqual([0, 0, []]);
    });
    fc.assert(property, { seed: 5, numRuns: 300 });
  },
);

test("with no record, a key is still known well after its post has gone", () => {
  const posts = new Posts({
    max_posts: 2,
    versions_max: 1,
    thread_followers_max: 8,
    watch_buffer_events: 1,
    store: "none",
  });
  const draft = (n) => draftOf({ ...blank, paneId: "w1", threadId: "" }, 0, `key ${n}`);

  for (let n = 1; n <= 21; n++) posts.add(postOf(draft(n), { ordinal: n, root: true }));

  expect(posts.index.get(11)).toBeUndefined();
  expect([posts.originalOf(draft(10)), posts.originalOf(draft(11))]).toEqual([undefined, { ordinal: 11 }]);
});
