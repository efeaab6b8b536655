import { expect } from "vitest";
import { bodiesOf, keyed, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { commitGate } from "./commit-gate.js";
import { healthIs, IMPATIENT, PATIENT, startLinkedReplica, startReplica } from "./support.js";

const room = "lobby";

async function linkedRoom(scope, rows) {
  const linked = await startLinkedReplica(scope, rows);
  await linked.chat.openRoom({ room });
  return linked;
}

test("fifty keyless writers are each stored once, whatever becomes of one commit", async ({ scope }) => {
  const { database, link, chat } = await linkedRoom(scope, PATIENT);
  const atCommit = await commitGate(scope, database);
  const waiting = "from pg_stat_activity where wait_event_type = 'Lock'";
  const faults = {
    "its answer is lost": () => link.cut().mend(),
    "it is rolled back": () => database.query(`select pg_terminate_backend(pid) ${waiting}`),
    "its repeat comes before it has ended": async () => {
      link.cut().mend();
      await expect.poll(() => database.query(`select ${waiting}`)).toHaveLength(2);
    },
  };
  const expected = [];
  for (const [name, fault] of Object.entries(faults)) {
    const write = async (body) => {
      expected[(await chat.append(message(room, body))).seq - 1] = body;
    };
    const writeAll = () => Promise.all(range(1, 50).map((writer) => write(`${name} ${writer}`)));
    expect(await atCommit(writeAll, fault), name).toHaveLength(50);
    expect(await bodiesOf(chat, room), name).toEqual(expected);
  }
  expect(expected).toHaveLength(150);
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
});

test("a write whose answer never comes is OUTCOME_UNKNOWN, and a retry with its key settles it", async ({
  scope,
}) => {
  const { database, link, replica, chat } = await linkedRoom(scope, IMPATIENT);
  const atCommit = await commitGate(scope, database);

  const outcome = await atCommit(
    () => chat.append(keyed(room, "once")),
    () => link.cut(),
  );

  expect(outcome).toMatchObject({ reason: "OUTCOME_UNKNOWN" });
  await healthIs(replica, "NOT_SERVING");
  link.mend();
  await healthIs(replica, "SERVING");
  expect(await chat.append(keyed(room, "once"))).toMatchObject({ seq: 1, duplicate: true });
  expect(await bodiesOf(chat, room)).toEqual(["once"]);
});

test("a write that loses every race is refused with CHAT_RETRY after its last attempt", async ({ scope }) => {
  const { database, link, chat } = await linkedRoom(scope, { ...PATIENT, commit_attempts_max: 3 });
  const rival = await startReplica(scope, database.url, PATIENT);
  link.beforeRequest = (chunk) => chunk.includes("loser") && rival.chat.append(message(room, "rival"));

  await expect(chat.append(message(room, "loser"))).rejects.toMatchObject({
    reason: "CHAT_RETRY",
    metadata: { row: "commit_attempts_max", limit: "3" },
  });

  await chat.append(message(room, "at last"));
  // A first try on what the replica remembers of the room comes before the three attempts.
  expect(await bodiesOf(chat, room)).toEqual([...Array(4).fill("rival"), "at last"]);
});
