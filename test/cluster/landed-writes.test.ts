// A refusal tells its caller that nothing was written. So no write that has landed may be answered with one.
import { expect } from "vitest";
import { appendAll, importText, message } from "../chat/support.js";
import { chatClient } from "../client/support.js";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { commitGate } from "./commit-gate.js";
import { healthIs, IMPATIENT, startLinkedReplica } from "./support.js";

const room = "lobby";

test("a write that lands as an outage begins is OUTCOME_UNKNOWN if its answer cannot be read", async ({
  scope,
}) => {
  const { database, link, replica, chat } = await startLinkedReplica(scope, IMPATIENT);
  const atCommit = await commitGate(scope, database);
  await chat.openRoom({ room });
  await chat.append(message(room, "hello"));
  const roomOf = async (name) => (await chat.getRoom({ room: name })).room;
  const bob = async () => (await chat.listInbox({ member: "bob" })).cursors[0];
  const writes = {
    OpenRoom: [() => chat.openRoom({ room: "new" }), () => roomOf("new")],
    ImportRoom: [() => importText(chat, "copy", "q:n\t0\nmeta:bytes\t0\n"), () => roomOf("copy")],
    UpdateRoom: [
      () => chat.updateRoom({ room, msgsCliff: 7 }),
      async () => (await roomOf(room)).msgsCliff === 7,
    ],
    CloseRoom: [() => chat.closeRoom({ room }), async () => (await roomOf(room)).closed],
    ReopenRoom: [() => chat.reopenRoom({ room }), async () => !(await roomOf(room)).closed],
    JoinRoom: [() => chat.joinRoom({ room, member: "bob" }), bob],
    Ack: [() => chat.ack({ room, member: "bob", readSeq: 1 }), async () => (await bob()).readSeq === 1],
    LeaveRoom: [() => chat.leaveRoom({ room, member: "bob" }), async () => !(await bob())],
  };

  const reasons = {};
  for (const [name, [write, landed]] of Object.entries(writes)) {
    const { reason } = await atCommit(write, () => link.cut());
    await healthIs(replica, "NOT_SERVING");
    link.mend();
    await healthIs(replica, "SERVING");
    expect(await landed(), name).toBeTruthy();
    reasons[name] = reason;
  }
  expect(reasons).toEqual(Object.fromEntries(Object.keys(writes).map((name) => [name, "OUTCOME_UNKNOWN"])));
});

test("an erasure that is cut off after its first commit is OUTCOME_UNKNOWN", async ({ scope }) => {
  const rows = { ...IMPATIENT, allow_erase: true };
  const { database, replica, chat } = await startLinkedReplica(scope, rows);
  await chat.openRoom({ room });
  await appendAll(
    chat,
    range(1, 600).map((n) => message(room, `${n}`)),
  );
  // The server refuses every commit but the first, so the store is known to have failed and the first to have landed.
  await database.query(`
    create function public.refuse() returns trigger language plpgsql as
      'begin raise disk_full; end';
    create trigger refuse before update on postroom.rooms
      for each row when (old.other_counters ->> 'erasures' is not null) execute function public.refuse()`);

  const unknown = { reason: "OUTCOME_UNKNOWN" };
  await expect(chat.eraseMessages({ room, seqs: range(1, 500) })).rejects.toMatchObject(unknown);
  await healthIs(replica, "SERVING");
  expect(await record(chat.eraseMember({ member: "alice" })).ended).toMatchObject(unknown);
});

test("the client opens a room across such an outage, and is not told that it exists", async ({ scope }) => {
  const { database, link, replica } = await startLinkedReplica(scope, IMPATIENT);
  const atCommit = await commitGate(scope, database);
  const client = chatClient(scope, { address: replica.address, onRetry: () => link.mend() });

  const opened = await atCommit(
    () => client.openRoom({ room }),
    () => link.cut(),
  );

  expect(opened).toMatchObject({ name: room, headSeq: 0 });
});

test("the client deletes a group whose write gets no answer, and is not told that it is missing", async ({
  scope,
}) => {
  const { database, link, replica, chat } = await startLinkedReplica(scope, IMPATIENT);
  const client = chatClient(scope, { address: replica.address, onRetry: () => link.mend() });
  await client.importGroup({ group: "g", pieces: [{ prefix: "" }] });
  const atCommit = await commitGate(scope, database, "records");

  expect(
    await atCommit(
      () => client.deleteGroup({ group: "g" }),
      () => link.cut(),
    ),
  ).not.toBeInstanceOf(Error);

  expect((await chat.listGroups({})).groups).toEqual([]);
});
