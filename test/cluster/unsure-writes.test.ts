import { expect } from "vitest";
import { fetchAll, message } from "../chat/support.js";
import { PAGE_STREAM } from "../support/first-shard.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { isRoomWrite } from "./broker-tap.js";
import { healthIs, managerOf, PATIENT, startReplica, startTappedReplica } from "./support.js";

const room = "lobby";
/** No probe runs, so the write under test is the only thing that meets the fault. */
const UNPROBED = { nats_probe_ms: 600_000 };
const CONFLICT = { error: { code: 400, err_code: 10071, description: "wrong last sequence: 0" } };

async function tappedRoom(scope, rows) {
  const tapped = await startTappedReplica(scope, { ...UNPROBED, ...rows });
  await tapped.chat.openRoom({ room });
  return tapped;
}

async function bodiesOf(chat) {
  return (await fetchAll(chat, room)).map(({ body }) => body.toString());
}

test("fifty keyless writers are each stored once, whatever becomes of one commit", async ({ scope }) => {
  const { tap, chat } = await tappedRoom(scope, { unsure_attempts_max: 10 });
  const faults = {
    "its answer is lost": (frame, link) => link.sendMuted(frame),
    "it is lost": () => {},
    "the link breaks behind it": (frame, link) => {
      link.send(frame);
      link.cut();
    },
    "it is overtaken by its own repeat": async (frame, link) => {
      await tap.atNextWrite((repeat) => link.send(repeat));
      link.send(frame);
    },
  };
  const expected = [];
  for (const [name, fault] of Object.entries(faults)) {
    const struck = tap.atNextWrite(fault);
    const write = async (body) => {
      expected[(await chat.append(message(room, body))).seq - 1] = body;
    };
    await Promise.all([struck, ...range(1, 50).map((writer) => write(`${name} ${writer}`))]);
    expect(await bodiesOf(chat), name).toEqual(expected);
  }
  expect(expected).toHaveLength(200);
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
});

test("a write that a deposed leader turns down while the real one stores it is stored once", async ({
  scope,
}) => {
  const { broker, tap, chat } = await tappedRoom(scope, PATIENT);
  const body = "x".repeat(600_000);
  const struck = tap.atNextWrite((frame, link) => {
    link.answer(frame, CONFLICT);
    link.sendMuted(frame);
  });

  expect(await chat.append(message(room, body))).toMatchObject({ seq: 1, duplicate: false });
  await struck;
  expect(await bodiesOf(chat)).toEqual([body]);
  expect((await (await managerOf(broker)).streams.info(PAGE_STREAM)).state.bytes).toBeLessThan(
    2 * body.length,
  );
});

test("a write that cannot be read back is OUTCOME_UNKNOWN, and a retry with its key settles it", async ({
  scope,
}) => {
  const { tap, replica, chat } = await tappedRoom(scope, { unsure_attempts_max: 1 });
  const keyed = message(room, "once", { idempotencyKey: "k" });
  const passOn = tap.fromBroker;
  tap.atNextWrite((frame, link) => {
    tap.fromBroker = () => undefined;
    link.send(frame);
  });
  await expect(chat.append(keyed)).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });

  tap.fromBroker = passOn;
  await healthIs(replica, "SERVING");
  expect(await chat.append(keyed)).toMatchObject({ seq: 1, duplicate: true });
  expect(await bodiesOf(chat)).toEqual(["once"]);
});

test("a write that loses every race is refused with CHAT_RETRY after its last attempt", async ({ scope }) => {
  const { broker, tap, chat } = await tappedRoom(scope, { ...PATIENT, commit_attempts_max: 3 });
  const rival = await startReplica(scope, broker.url, PATIENT);
  const passOn = tap.fromClient;
  tap.fromClient = async (frame, link) => {
    if (isRoomWrite(frame)) await rival.chat.append(message(room, "rival"));
    link.send(frame);
  };
  await expect(chat.append(message(room, "loser"))).rejects.toMatchObject({
    reason: "CHAT_RETRY",
    metadata: { row: "commit_attempts_max", limit: "3" },
  });

  tap.fromClient = passOn;
  await chat.append(message(room, "at last"));
  expect(await bodiesOf(chat)).toEqual(["rival", "rival", "rival", "at last"]);
});
