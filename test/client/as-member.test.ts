import { afterAll, beforeAll, expect } from "vitest";
import { Scope } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { all, brief, chatClient, follow, say } from "./support.js";

const shared = new Scope();
let chat;
beforeAll(async () => {
  const { address } = await startService(shared, "chat-store", { page_size_default: 1 });
  chat = chatClient(shared, { address });
});
afterAll(() => shared.close());

/** Every call of a member's client that names a room. */
const IN_A_ROOM = {
  getRoom: (user, request) => user.getRoom(request),
  append: (user, request) => user.append({ kind: 1, body: "x", ...request }),
  fetch: (user, request) => user.fetch(request),
  history: (user, request) => user.history(request).next(),
  deleteMessage: (user, request) => user.deleteMessage({ seq: 1, ...request }),
  subscribe: (user, request) => user.subscribe(request).next(),
  ack: (user, request) => user.ack({ readSeq: 1, ...request }),
  listMembers: (user, request) => user.listMembers(request).next(),
  signal: (user, request) => user.signal(request),
  updateMember: (user, request) => user.updateMember({ muted: true, ...request }),
  leaveRoom: (user, request) => user.leaveRoom(request),
};
const OF_A_MEMBER = {
  inbox: (user, request) => user.inbox(request).next(),
  listInbox: (user, request) => user.listInbox(request).next(),
  listConversations: (user, request) => user.listConversations(request).next(),
  getBadges: (user, { member }) => user.getBadges({ members: [user.member, member] }),
  listDevices: (user, request) => user.listDevices(request).next(),
  forgetDevice: (user, request) => user.forgetDevice({ device: "phone", ...request }),
};

async function expectAllRefused(calls, user, request, reason) {
  for (const [name, call] of Object.entries(calls))
    await expect(call(user, request), name).rejects.toMatchObject({ reason });
}

test("a member's client has only the calls that an end user may make", () => {
  const offered = Object.getOwnPropertyNames(Object.getPrototypeOf(chat.as("bob")));

  expect(offered.sort()).toEqual(
    ["constructor", "member", ...Object.keys({ ...IN_A_ROOM, ...OF_A_MEMBER })].sort(),
  );
  for (const member of ["", undefined, 7]) expect(() => chat.as(member)).toThrow("INVALID_FIELD");
});

test("a member sends, reads, acks and leaves without naming itself", async () => {
  const room = "own";
  const [ann, bob] = [chat.as("ann"), chat.as("bob")];
  await chat.openRoom({ room, members: ["ann", "bob"] });
  const { seen } = follow(bob.inbox());

  await Promise.all(["one", "two"].map((body) => ann.append({ room, kind: 1, body })));

  const history = await all(bob.history({ room }));
  expect(history.map(({ sender, body }) => `${sender}: ${body}`)).toEqual(["ann: one", "ann: two"]);
  expect(await bob.ack({ room, readSeq: 1 })).toMatchObject({ cursor: { member: "bob", unread: 1 } });
  expect(await all(bob.listConversations())).toMatchObject([{ room: { name: room } }]);
  await expect(bob.deleteMessage({ room, ...history[0] })).rejects.toThrow("FORBIDDEN");
  expect(await ann.deleteMessage({ room, ...history[0] })).toEqual({ alreadyDeleted: false });
  await bob.leaveRoom({ room });
  await expect.poll(() => brief(seen).at(-1)).toBe(`left ${room}`);
  expect(await all(bob.listInbox())).toEqual([]);
});

test.for([
  ["an open room", []],
  ["a room with members", ["alice"]],
])("every call is refused in %s that the member is not in", async ([room, members]) => {
  await chat.openRoom({ room, members });
  await chat.append(say("secret", { room }));

  await expectAllRefused(IN_A_ROOM, chat.as("eve"), { room }, "NOT_A_MEMBER");
});

test("a request cannot name anyone else, or pass for the service's", async () => {
  const room = "guarded";
  const eve = chat.as("eve");
  await chat.openRoom({ room, members: ["alice", "eve"] });
  await chat.append(say("mine", { room }));
  const { append, signal, subscribe, ack, updateMember, leaveRoom } = IN_A_ROOM;

  for (const asMember of ["alice", "", null])
    await expectAllRefused(IN_A_ROOM, eve, { room, asMember }, "FORBIDDEN");
  await expectAllRefused({ append, signal }, eve, { room, sender: "alice" }, "FORBIDDEN");
  await expectAllRefused(
    { subscribe, ack, updateMember, leaveRoom },
    eve,
    { room, member: "alice" },
    "FORBIDDEN",
  );
  await expectAllRefused({ subscribe }, eve, { room, asService: true }, "FORBIDDEN");
  await expectAllRefused(OF_A_MEMBER, eve, { member: "alice" }, "FORBIDDEN");
  await expect(eve.deleteMessage({ room, seq: 1, asMember: undefined })).rejects.toThrow("FORBIDDEN");
});

test("a late joiner's history and subscription leave out what came before", async () => {
  const room = "late";
  const cy = chat.as("cy");
  await chat.openRoom({ room, members: ["alice"] });
  await chat.append(say("before", { room }));
  await chat.joinRoom({ room, member: "cy", fromNow: true });
  for (const body of ["after", "later"]) await chat.append(say(body, { room }));

  const { seen } = follow(cy.subscribe({ room, afterSeq: 0 }));

  expect((await all(cy.history({ room, newestFirst: true }))).map(({ seq }) => seq)).toEqual([3, 2]);
  await expect.poll(() => brief(seen)).toEqual(["message late 2", "message late 3", "caught_up"]);
});

test("after a restore, each member's seqs are checked against what that member was given", async ({
  scope,
}) => {
  const room = "r";
  const server = await startService(scope, "chat-store");
  const client = chatClient(scope, { address: server.address });
  const [ann, bob, cy] = ["ann", "bob", "cy"].map((member) => client.as(member));
  await client.openRoom({ room, members: ["ann", "bob", "cy"] });
  const chunks = await all(client.exportRoom({ room }));
  await ann.append({ room, kind: 1, body: "lost" });
  await Promise.all([ann.fetch({ room }), client.fetch({ room })]);

  await server.restart("SIGKILL", { store_root: scope.tempDir() });
  await client.importRoom({ room, chunks });
  await ann.append({ room, kind: 1, body: "new" });
  await bob.fetch({ room });

  await expect(ann.deleteMessage({ room, seq: 1 })).rejects.toThrow("HISTORY_CHANGED");
  await expect(ann.ack({ room, readSeq: 1 })).rejects.toThrow("HISTORY_CHANGED");
  for (const user of [bob, cy])
    expect(await user.ack({ room, readSeq: 1 })).toMatchObject({ advanced: true });
});
