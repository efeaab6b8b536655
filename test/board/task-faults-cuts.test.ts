import { expect } from "vitest";
import { brokerBin } from "../support/nats-binary.js";
import { test } from "../support/test.js";
import { isEntry, killAt, listed, persist, startReplicas } from "./task-faults-replicas.js";

const HAND_OVER = { paneId: "w", id: "a", state: "review", toPaneId: "r", idempotencyKey: "hand-over" };

async function holdTask({ client }) {
  await client.addTasks({ paneId: "lead", tasks: [{ id: "a" }] });
  await client.takeTask({ paneId: "w" });
}

/** Gives the replica that is left, once the other has died in a hand-over, before the entry of this kind. */
async function handOverCutAt(scope, kind) {
  // It has no atomic batches, so it keeps the start of a write.
  const [doomed, other] = await startReplicas(scope, "jetstream", {}, { bin: brokerBin("oldest") });
  await holdTask(doomed);
  const killed = killAt(doomed, (frame) => isEntry(frame) && frame.subject.includes(`.${kind}.`));
  await expect(doomed.client.updateTask(HAND_OVER)).rejects.toMatchObject({ code: 14 });
  await killed;
  return other;
}

const taskEvents = async (replica) =>
  (await listed(replica, "listEvents", "events")).flatMap(({ kind, taskId }) => (taskId ? kind : []));

test("a change whose replica dies before its event gets that event, with no retry", async ({ scope }) => {
  const other = await handOverCutAt(scope, "event");

  await expect.poll(() => taskEvents(other), { timeout: 20_000 }).toEqual(["task-active", "task-review"]);
});

test("a reviewer that read of a hand-over which was cut short is told again when it is made", async ({
  scope,
}) => {
  const other = await handOverCutAt(scope, "task");
  const inbox = async (afterOrdinal) => (await other.client.getInbox({ paneId: "r", afterOrdinal })).posts;
  await expect.poll(() => inbox(0n)).toHaveLength(1);
  const [early] = await inbox(0n);
  expect((await other.client.listTasks()).tasks).toMatchObject([{ paneId: "w" }]);

  await persist([other], 0, "updateTask", HAND_OVER);

  expect(await inbox(BigInt(early.ordinal))).toMatchObject([{ kind: "task-review" }]);
});

test("a late retry of a hand-over does not undo the hand-back that followed it", async ({ scope }) => {
  const [board] = await startReplicas(scope, "embedded");
  await holdTask(board);
  await board.client.updateTask(HAND_OVER);
  await board.client.updateTask({ paneId: "r", id: "a", state: "active" });
  await board.service.restart("SIGKILL");

  const { task } = await board.client.updateTask(HAND_OVER);

  expect(task).toMatchObject({ state: "active", paneId: "w" });
  expect(await taskEvents(board)).toEqual(["task-active", "task-review", "task-active"]);
});

test("giving back a task that was just lost changes nothing", async ({ scope }) => {
  const [board] = await startReplicas(scope, "embedded");
  await board.client.addTasks({ paneId: "lead", tasks: [{ id: "a" }] });
  await board.client.takeTask({ paneId: "w", unseenMs: 1 });
  await expect.poll(() => taskEvents(board)).toEqual(["task-active", "task-ready"]);

  const { task } = await board.client.updateTask({ paneId: "w", id: "a", state: "ready" });

  expect(task).toMatchObject({ state: "ready", note: expect.stringContaining("not seen") });
  expect(await taskEvents(board)).toEqual(["task-active", "task-ready"]);
});
