import { expect } from "vitest";
import { follow } from "../chat/support.js";
import { PATIENT, startReplica } from "../cluster/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { test } from "../support/test.js";
import { appendToEach, openRooms, startWorker } from "./support.js";

const ROOMS = 1000;

test("an inbox and a worker read many rooms in each request to the database", async ({ scope }) => {
  const database = await startPostgres(scope, { settings: { log_parameter_max_length: 0 } });
  const writer = await startReplica(scope, database.url, PATIENT);
  const rooms = await openRooms(writer.chat, "r", ROOMS);
  for (let at = 0; at < ROOMS; at += 100)
    await Promise.all(rooms.slice(at, at + 100).map((room) => writer.chat.joinRoom({ room, member: "bob" })));
  await appendToEach(writer.chat, rooms);
  await writer.child.kill("SIGTERM");
  await database.restart("SIGINT", { log_statement: "all" });

  /** On a new replica, which has nothing cached. Only reads of rooms count, since polls go by time. */
  const roomReadsOf = async (start) => {
    const { chat } = await startReplica(scope, database.url, PATIENT);
    const from = database.log.length;
    expect((await start(chat).caughtUp()).messages()).toHaveLength(ROOMS);
    const requests = database.log.slice(from).match(/execute .*/g);
    return requests.filter((request) => /rooms|cursor|messages/.test(request)).length;
  };

  expect(await roomReadsOf((chat) => follow(chat.subscribeInbox({ member: "bob" })))).toBeLessThan(
    ROOMS / 10,
  );
  expect(await roomReadsOf((chat) => startWorker(chat, { group: "g" }))).toBeLessThan(ROOMS / 10);
});
