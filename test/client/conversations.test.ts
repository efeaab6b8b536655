import { landmarkOf } from "@postroom/client";
import { expect } from "vitest";
import { test } from "../support/test.js";
import { all, brief, chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

test("events say what a message belongs to, and so do deletions, live or in its place", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const loops = (name) =>
    [chat.subscribe({ room: "r", member: name }), chat.consume({ group: name })].map(follow);
  const ofType = (type, { seen }) => seen.filter((event) => event.type === type);
  for (const fields of [{}, { replacesSeq: 1 }, { parentSeq: 1, mentions: ["bob"] }, { reactsToSeq: 1 }, {}])
    await chat.append(say("x", fields));
  const live = loops("live");
  for (const loop of live) {
    await expect
      .poll(() => ofType("message", loop))
      .toMatchObject([
        { parentSeq: 0, reactsToSeq: 0, mentions: [] },
        { replacesSeq: 1 },
        { parentSeq: 1, mentions: ["bob"] },
        { reactsToSeq: 1, silent: true },
        { seq: 5 },
      ]);
  }

  for (const seq of [2, 3, 4, 5]) await chat.deleteMessage({ room: "r", seq });

  const deleted = [
    { seq: 2, replacesSeq: 1 },
    { seq: 3, parentSeq: 1 },
    { seq: 4, reactsToSeq: 1 },
    { seq: 5 },
  ];
  for (const loop of [...live, ...loops("late")]) {
    await expect
      .poll(() => ofType("deleted", loop).slice(0, 4))
      .toStrictEqual(deleted.map((fields) => ({ type: "deleted", room: "r", ...fields })));
  }
});

test("an edited message of a timeline serves as a position, though it has its edit's body", async ({
  scope,
}) => {
  const { chat } = await startWithRoom(scope);
  for (const body of ["one", "two"]) await chat.append(say(body));
  for (const replacesSeq of [1, 2]) await chat.append(say("edited", { replacesSeq }));

  const [first] = (await chat.fetch({ room: "r", timeline: true, limit: 1 })).messages;

  expect(first.body.toString()).toBe("edited");
  expect(await all(chat.history({ room: "r", timeline: true, afterSeq: 1 }))).toMatchObject([{ seq: 2 }]);
  await chat.ack({ room: "r", member: "bob", readSeq: 2 });
  await chat.fetch({ room: "r", afterSeq: 1, landmark: landmarkOf(first) });
  expect(await chat.deleteMessage({ ...first, room: "r" })).toEqual({ alreadyDeleted: false });
});

/** Starts a compare-and-set from "" to "mine", which lands while its answer is held back. */
async function unansweredUpdate(scope) {
  const { server, chat: other } = await startWithRoom(scope);
  const proxy = await proxyTo(scope, server);
  const chat = chatClient(scope, { address: proxy.address });
  await chat.getRoom({ room: "r" });
  proxy.holdAnswers();
  const updating = chat.updateRoom({ room: "r", expectedMetadata: "", metadata: "mine" });
  await expect.poll(async () => String((await other.getRoom({ room: "r" })).metadata)).toBe("mine");
  return { proxy, other, updating };
}

test("a compare-and-set that lost its answer succeeds, and a stale one is refused", async ({ scope }) => {
  const { proxy, other, updating } = await unansweredUpdate(scope);

  proxy.cut().mend();

  expect(String((await updating).metadata)).toBe("mine");
  await expect(other.updateRoom({ room: "r", expectedMetadata: "", metadata: "mine" })).rejects.toThrow(
    "CHAT_RETRY",
  );
});

test("one that was also overtaken is of unknown outcome, and leaves the rival's change", async ({
  scope,
}) => {
  const { proxy, other, updating } = await unansweredUpdate(scope);
  await other.updateRoom({ room: "r", expectedMetadata: "mine", metadata: "mine, theirs" });

  proxy.cut().mend();

  await expect(updating).rejects.toThrow("OUTCOME_UNKNOWN");
  expect(String((await other.getRoom({ room: "r" })).metadata)).toBe("mine, theirs");
});

test("an inbox from the read mark neither goes back nor skips when it reconnects", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.openRoom({ room: "read", members: ["bob"] });
  await chat.joinRoom({ room: "r", member: "bob" });
  for (const room of ["read", "r", "r"]) await chat.append(say("x", { room }));
  for (const room of ["read", "r"]) await chat.ack({ room, member: "bob", readSeq: 1 });
  const proxy = await proxyTo(scope, server);
  const bob = chatClient(scope, { address: proxy.address }).as("bob");
  const { seen } = follow(bob.inbox({ device: "browser", fromRead: true }, { ack: "manual" }));
  await expect.poll(() => brief(seen)).toEqual(["message r 2", "caught_up"]);

  proxy.cut();
  for (const body of ["read on the phone", "unread"]) await chat.append(say(body));
  await chat.ack({ room: "r", member: "bob", device: "phone", readSeq: 3 });
  proxy.mend();

  await expect.poll(() => brief(seen)).toContain("message r 4");
  expect(brief(seen)).toEqual(["message r 2", "caught_up", "message r 3", "message r 4"]);
});

test("a member has its own settings, badge and devices", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const cursor = await chat.joinRoom({ room: "r", member: "bob" });
  for (const mentions of [[], ["bob"]]) await chat.append(say("x", { mentions }));
  const bob = chat.as("bob");
  await bob.ack({ room: "r", device: "phone", deliveredSeq: 1 });

  expect(await bob.updateMember({ ...cursor, muted: true })).toMatchObject({ muted: true, mentionCount: 1 });
  expect(await bob.getBadges()).toEqual([{ member: "bob", badge: 1, rooms: 1 }]);
  expect(await all(bob.listDevices())).toMatchObject([{ name: "phone" }]);
  await bob.signal({ room: "r" });

  await expect(bob.getBadges({ members: "alice" })).rejects.toThrow("INVALID_FIELD");
  await expect(bob.append({ room: "r", kind: 1, body: "x", mentions: "alice" })).rejects.toThrow(
    "INVALID_FIELD",
  );
});
