// A refusal tells its caller that nothing was written. So no write that has landed may be answered with one.
import { expect } from "vitest";
import { importText, message } from "../chat/support.js";
import { chatClient } from "../client/support.js";
import { test } from "../support/test.js";
import { NO_LEADER } from "./broker-tap.js";
import { healthIs, PATIENT, startTappedReplica } from "./support.js";

const room = "lobby";
const QUICK_PROBES = { ...PATIENT, nats_probe_ms: 50, nats_retry_ms: 50 };

/** Holds the next write to a room until the replica's probes fail, and then lets it land. */
async function outageAtNextWrite({ tap, replica }) {
  const passOn = tap.fromClient;
  await tap.atNextWrite(async (write, writer) => {
    tap.fromClient = (frame, link) =>
      frame.subject.startsWith("$JS.API.STREAM.INFO.") ? link.answer(frame, NO_LEADER) : link.send(frame);
    await healthIs(replica, "NOT_SERVING");
    writer.send(write);
  });
  return () => {
    tap.fromClient = passOn;
    return healthIs(replica, "SERVING");
  };
}

test("a write that lands as an outage begins is OUTCOME_UNKNOWN if its answer cannot be read", async ({
  scope,
}) => {
  const tapped = await startTappedReplica(scope, QUICK_PROBES);
  const { chat } = tapped;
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
    const [endOutage, { reason }] = await Promise.all([
      outageAtNextWrite(tapped),
      write().catch((error) => error),
    ]);
    await endOutage();
    expect(await landed(), name).toBeTruthy();
    reasons[name] = reason;
  }
  expect(reasons).toEqual(Object.fromEntries(Object.keys(writes).map((name) => [name, "OUTCOME_UNKNOWN"])));
});

test("the client opens a room across such an outage, and is not told that it exists", async ({ scope }) => {
  const tapped = await startTappedReplica(scope, QUICK_PROBES);
  const outage = outageAtNextWrite(tapped);
  const onRetry = () => void outage.then((endOutage) => endOutage());
  const client = chatClient(scope, { address: tapped.replica.address, onRetry });

  expect(await client.openRoom({ room })).toMatchObject({ name: room, headSeq: 0 });
});

test("the client deletes a group whose write gets no answer, and is not told that it is missing", async ({
  scope,
}) => {
  const { tap, replica, chat } = await startTappedReplica(scope, PATIENT);
  const client = chatClient(scope, { address: replica.address });
  await client.importGroup({ group: "g", pieces: [{ prefix: "" }] });
  const passOn = tap.fromClient;
  let cuts = 0;
  tap.fromClient = (frame, link) => {
    link.send(frame);
    if (frame.subject !== "postroom.chat.group.directory") return;
    tap.fromClient = passOn;
    cuts++;
    link.cut();
  };

  await client.deleteGroup({ group: "g" });
  expect(cuts).toBe(1);
  expect((await chat.listGroups({})).groups).toEqual([]);
});
