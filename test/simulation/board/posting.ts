// What a pane does with posts and its own state. Each step holds the answer that it gets against the model.

import assert from "node:assert/strict";
import { sleep } from "./clock.js";

export const WORKERS = ["w1", "w2", "w3"];
/** More than the store takes in one entry. */
export const OVERSIZED = "x".repeat(9000);

function draft(pane) {
  const { random } = pane.world;
  const starter = random.pick([pane.id, ...WORKERS]);
  return {
    paneId: pane.id,
    text: pane.unique(),
    kind: random.weighted({ note: 6, question: 2, blocked: 1 }),
    threadId: random.pick(["", `${starter}/a`, `${starter}/b`]),
    toPaneId: random.pick(["", "", "all", ...WORKERS]),
    answers: random.chance(0.2),
  };
}

async function send(pane, request) {
  const { text } = request.post;
  const replica = pane.fleet.any();
  const answer = await pane.call("post", request, replica);
  if (answer?.durable) {
    assert.equal(pane.model.posts.get(Number(answer.ordinal))?.text, text, "a durable post is not stored");
  } else if (answer) {
    pane.world.note(pane.id, "post shown live-only");
    pane.promised.push({ text, replica });
  }
  if (answer && !answer.accepted) pane.world.note(pane.id, "retry recognised");
  return answer;
}

const isStored = ({ model }, isWanted) => model.history.some(isWanted);

export const posting = {
  post: (pane) => send(pane, { post: draft(pane) }),

  burst: (pane) =>
    Promise.all(Array.from({ length: pane.world.random.between(2, 6) }, () => posting.post(pane))),

  async postUntilDurable(pane) {
    const request = { post: draft(pane), idempotencyKey: pane.unique() };
    for (let attempts = 0; attempts < 3 && !(await send(pane, request))?.durable; attempts++)
      await sleep(pane.world.random.below(100));
  },

  postTwiceAtOnce(pane) {
    const request = { post: draft(pane), idempotencyKey: pane.unique() };
    return Promise.all([send(pane, request), send(pane, request)]);
  },

  async postOversized(pane) {
    const answer = await pane.call("post", { post: { text: OVERSIZED } });
    assert.ok(!answer?.durable, "a post that cannot be stored is durable");
  },

  postNextDoor: (pane) => pane.call("post", { session: "neighbour", post: draft(pane) }),

  async register(pane) {
    const persona = pane.unique();
    if ((await pane.call("register", { persona }))?.durable)
      assert.ok(
        isStored(pane, (entry) => entry.pane?.persona === persona),
        "a durable registration is not stored",
      );
  },

  retainRoster: (pane) =>
    pane.call("retainRoster", { livePaneIds: [pane.id, pane.world.random.pick(WORKERS)] }),

  async setStatus(pane) {
    const state = pane.world.random.weighted({ working: 3, idle: 2, blocked: 1, done: 1, left: 1 });
    const note = pane.unique();
    if ((await pane.call("setStatus", { state, note }))?.durable)
      assert.ok(
        isStored(pane, ({ agent }) => agent?.note === note),
        "a durable status is not stored",
      );
  },

  async readInbox(pane) {
    const inbox = await pane.call("getInbox", { limit: 3, waitMs: pane.world.random.pick([0, 300]) });
    const ordinal = inbox?.posts.at(-1)?.ordinal;
    const mark = ordinal && (await pane.call("markRead", { ordinal }))?.readOrdinal;
    const isMark = ({ agent }) => agent?.pane_id === pane.id && agent.read_ordinal >= mark;
    if (mark) assert.ok(mark >= ordinal && isStored(pane, isMark), "a read mark is not stored");
  },

  /** A replica whose store works shows all that was stored before the call, whichever replica stored it. */
  async listPosts(pane) {
    const [replica, startedMs, { head, removals }] = [pane.fleet.any(), Date.now(), pane.model];
    const after = Math.max(head - 10, 0);
    const page = await pane.call("listPosts", { afterOrdinal: BigInt(after) }, replica);
    if (!page || replica.troubledMs >= startedMs || pane.model.removals > removals) return;
    const listed = new Map(page.posts.map(({ ordinal, text }) => [Number(ordinal), text]));
    for (const { ordinal, text } of pane.model.keptPosts)
      if (ordinal > after && ordinal <= head)
        assert.equal(listed.get(ordinal), text, `a list lacks post ${ordinal}`);
  },

  deleteSession: (pane) => pane.call("deleteSession", {}),
};
