import { ChatStoreService } from "@postroom/contracts/chat";
import { expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { filledRoom, message, startChat } from "../chat/support.js";
import { range } from "../support/range.js";
import { stalledCalls } from "../support/raw-calls.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, messagesOf, openRooms, own, startWorker } from "./support.js";

const MIB = 1024 * 1024;
const limitOf = (row) => ({ reason: "LIMIT_REACHED", metadata: { row } });

test("groups, workers, uncommitted frames, old positions and the count of lag each have a bound", async ({
  scope,
}) => {
  const { chat, service } = await startChat(scope, "embedded", {
    groups_max: 2,
    group_workers_max: 1,
    uncommitted_frames_max: 100,
    position_keep_ms: 1,
    lag_rooms_max: 50,
  });
  const modest = await startWorker(chat, own("few")).caughtUp();
  expect(await startWorker(chat, own("few")).ended).toMatchObject(limitOf("group_workers_max"));

  await appendToEach(chat, [...(await openRooms(chat, "few-", 3)), ...(await openRooms(chat, "many-", 200))]);
  const hoarder = startWorker(chat, own("many"));
  expect(await hoarder.ended).toMatchObject(limitOf("uncommitted_frames_max"));
  await expect.poll(() => service.metric("postroom_chat_uncommitted_frames")).toBe(3);
  expect([await hoarder.commit(), await modest.commit()]).toEqual([{ expired: true }, { expired: false }]);
  expect(await groupNamed(chat, "many")).toMatchObject({ lag: 50, lagIsPartial: true });

  for (const fromNow of [false, true])
    expect(await startWorker(chat, { group: "third", fromNow }).ended).toMatchObject(limitOf("groups_max"));
  await chat.deleteGroup({ group: "many" });
  expect(await drain(chat, { group: "third", prefix: "few-" })).toHaveLength(3);
});

test("workers that stop reading cost a frame each, delay no other group, and miss nothing", async ({
  scope,
}) => {
  const { service, chat, connect } = await startChat(scope);
  await chat.openRoom({ room: "r" });
  const stalled = range(1, 10).map((n) => ({ group: `stalled ${n}` }));
  stalledCalls(scope, service.address, ChatStoreService.method.consume, stalled);
  const slow = connect().consume({ group: "slow" });
  // grpc-js applies no backpressure until a first read.
  slow.read(0);
  const quick = startWorker(chat, { group: "quick" });
  for (const n of range(1, 40)) await chat.append(message("r", Buffer.alloc(MIB, n)));
  // These are more than a worker keeps track of, so the slow one must find them again.
  const rooms = await openRooms(chat, "small-", 2500);
  await appendToEach(chat, rooms);
  const expected = [...messagesOf(["r"], 1, 40), ...messagesOf(rooms, 1)].sort();
  await expect.poll(() => quick.events().sort()).toEqual(expected);
  expect(await service.metric("postroom_send_bytes")).toBeLessThan(12 * MIB);

  const events = [];
  slow.on("data", ({ room, messages }) => events.push(...messages.map(({ seq }) => `${room} ${seq}`)));
  await expect.poll(() => events.toSorted()).toEqual(expected);
});

test("a token reaches only the groups whose whole prefix it covers", async ({ scope }) => {
  const grants = { root: ["admin"], team: ["admin", "ours-"] };
  const { address, tokens } = await startGuarded(scope, "chat-store", grants);
  const [root, team] = Object.values(tokens).map((token) =>
    stockClient(scope, ChatStoreService, address, { token }),
  );
  for (const room of ["ours-1", "secret-1"]) await filledRoom(root, room, 1);
  const secret = await startWorker(root, { group: "other", prefix: "secret-" }).caughtUp();
  expect(await drain(team, own("ours"))).toEqual(["ours-1 1"]);

  const refusals = await Promise.all([
    ...["", "ours", "secret-"].map((prefix) => startWorker(team, { group: "wide", prefix }).ended),
    startWorker(team, { group: "other", prefix: "ours-" }).ended,
    team.commitPosition({ group: "other", position: secret.frames[0].position }).catch((error) => error),
    team.deleteGroup({ group: "other" }).catch((error) => error),
  ]);
  expect(refusals.map(({ reason }) => reason)).toEqual(Array(6).fill("FORBIDDEN"));
  expect(refusals[0].message).toContain("must give a name or a prefix that it covers");
  for (const { message } of refusals.slice(3)) expect(message).not.toContain("secret-");
  expect((await team.listGroups()).groups).toMatchObject([{ name: "ours" }]);
  expect((await root.listGroups()).groups).toMatchObject([{ name: "other", lag: 1 }, { name: "ours" }]);
});
