import fc from "fast-check";
import { expect, test } from "vitest";
import { range } from "../../../../../test/support/range.js";
import { draftOf, postOf } from "../post.js";
import { OrdinalSet } from "./ordinal-set.js";
import { PostIndex } from "./post-index.js";

const PANES = ["w1", "w2", "w3", "w/4"];
const THREADS = ["w1/a", "w2/a", "w/4/a", "other"];
const blank = { v: 1, persona: "", kind: "", text: "", ts: 0n, toPaneIds: [] };
const anyGap = fc.constantFrom(1, 1, 1, 2, 31, 2 ** 33);
const anyPost = fc.record({
  gap: anyGap,
  paneId: fc.constantFrom(...PANES),
  threadId: fc.constantFrom("", ...THREADS),
  toPaneId: fc.constantFrom("", "", "w1"),
  toPersona: fc.constantFrom("", "lead"),
  omitted: fc.constantFrom(false, false, false, true),
});

function postsOf(sent) {
  let ordinal = 0;
  return sent.map(({ gap, omitted, ...fields }, place) => {
    ordinal += gap;
    const root = fields.threadId.startsWith(`${fields.paneId}/`);
    return { omitted, post: postOf(draftOf({ ...blank, ...fields }, 0, `key ${place}`), { ordinal, root }) };
  });
}

function shownBy(index, posts) {
  const ordinals = posts.map(({ post }) => post.ordinal).filter((ordinal) => ordinal >= index.floor);
  const inboxOf = (paneId) => {
    const recipient = { paneId, persona: "lead", personaAfter: 0 };
    return [index.inboxes.count(recipient, 0), index.inboxes.first(recipient, 0, 99)];
  };
  const threadOf = (key) => {
    const thread = index.thread(key);
    return thread && [thread.root, thread.starter, thread.replyCount, [...(thread.followers ?? [])]];
  };
  return {
    recorded: index.recorded,
    outlines: ordinals.map((ordinal) => index.get(ordinal)).map(({ bytes, threadKey }) => [bytes, threadKey]),
    keys: posts.map(({ post }) => index.ordinalWithKey(post.idempotencyKey)),
    inboxes: PANES.map(inboxOf),
    threads: THREADS.map(threadOf),
  };
}

test("an index that is unpacked from parts goes on as the one that was packed", () => {
  const anyPosts = fc.array(anyPost, { minLength: 1, maxLength: 60, size: "max" });
  const property = fc.property(
    anyPosts,
    fc.nat(),
    fc.nat(),
    fc.integer({ min: 1, max: 9 }),
    (sent, a, b, count) => {
      const posts = postsOf(sent);
      const split = 1 + (a % posts.length);
      const head = posts[split - 1].post.ordinal;
      const [original, copy] = [new PostIndex(2), new PostIndex(2)];
      const add = (index, some) => {
        for (const { post, omitted } of some) index.release(index.add(post, omitted));
      };

      add(original, posts.slice(0, split));
      for (let after = 0; after < head; ) {
        const part = original.pack(after, count, head);
        copy.unpack(structuredClone(part));
        after = part.through;
      }
      for (const index of [original, copy]) {
        index.raiseFloor(posts[b % split].post.ordinal);
        add(index, posts.slice(split));
      }

      const shown = shownBy(copy, posts);
      expect(shown).toEqual(shownBy(original, posts));
      expect(shown.keys.slice(b % split)).toEqual(posts.slice(b % split).map(({ post }) => post.ordinal));
    },
  );
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test("a set of ordinals counts and lists what an array does", () => {
  const property = fc.property(fc.array(anyGap, { maxLength: 80, size: "max" }), fc.nat(), (gaps, pick) => {
    let last = 0;
    const ordinals = gaps.map((gap) => (last += gap));
    const set = new OrdinalSet();
    for (const ordinal of ordinals) set.add(ordinal);
    const floor = ordinals[pick % ordinals.length] ?? 1;

    set.dropBefore(floor);

    for (const at of range(floor - 1, floor + 40)) {
      const later = ordinals.filter((ordinal) => ordinal > at);
      expect([set.countAfter(at), [...set.after(at)]]).toEqual([later.length, later]);
      expect(set.has(at + 1)).toBe(ordinals.includes(at + 1));
    }
  });
  fc.assert(property, { seed: 7, numRuns: 100 });
});
