import { expect } from "vitest";
import { bodiesOf, message } from "../chat/support.js";
import { chatClient } from "../client/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { PATIENT, startReplica, until } from "./support.js";

const room = "lobby";

test("each kind of answered write outlives a crash of a server that does not flush by default", async ({
  scope,
}) => {
  // With this delay, only a commit that asks for it is written out before the crash.
  const database = await startPostgres(scope, {
    settings: { synchronous_commit: "off", wal_writer_delay: "10s" },
  });
  const { chat, address } = await startReplica(scope, database.url, PATIENT);
  const crash = async () => {
    await database.restart();
    await until("the store is back", () => chat.listRooms());
  };

  await chat.openRoom({ room });
  for (const n of range(1, 20)) await chat.append(message(room, `${n}`));
  await crash();
  expect(await bodiesOf(chat, room)).toEqual(range(1, 20).map(String));

  await chatClient(scope, { address }).importGroup({ group: "push", pieces: [{ prefix: "" }] });
  await crash();
  expect((await chat.listGroups({})).groups).toMatchObject([{ name: "push" }]);
});

test.for(["read committed", "serializable"])(
  "four replicas that hammer one room all get through, where transactions are %s by default",
  async (isolation, { scope }) => {
    const { url } = await startPostgres(scope, { settings: { default_transaction_isolation: isolation } });
    const chats = await Promise.all(
      range(1, 4).map(async () => (await startReplica(scope, url, PATIENT)).chat),
    );
    await chats[0].openRoom({ room });
    const stored = [];
    const counts = chats.map(() => 0);
    // Each goes on until the slowest has had its share, so a replica that starved would never end the test.
    const write = async (replica, writer) => {
      while (Math.min(...counts) < 40) {
        const body = `${replica}.${writer}.${counts[replica]}`;
        stored[(await chats[replica].append(message(room, body))).seq - 1] = body;
        counts[replica]++;
      }
    };

    await Promise.all(chats.flatMap((_, replica) => range(1, 4).map((writer) => write(replica, writer))));

    expect(await bodiesOf(chats[3], room)).toEqual(stored);
    expect(await chats[2].auditRoom({ room })).toEqual({ ok: true, problems: [] });
  },
);
