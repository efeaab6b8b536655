import { expect } from "vitest";
import { fetchAll, follow, message } from "../chat/support.js";
import { startCluster } from "../support/nats-cluster.js";
import { test } from "../support/test.js";
import { healthIs, startReplica, until } from "./support.js";

const room = "lobby";
const UNAVAILABLE = 14;

test("without a quorum calls fail before their deadline and health says so, until it returns", async ({
  scope,
}) => {
  const cluster = await startCluster(scope);
  const replicas = await Promise.all(
    [0, 1].map(() => startReplica(scope, cluster.url, { nats_replicas: 3 })),
  );
  const [{ chat }] = replicas;
  const keyed = (body) => message(room, body, { idempotencyKey: body });
  await chat.openRoom({ room });
  await chat.append(keyed("before"));
  const subscriber = await follow(chat.subscribe({ room, member: "bob" })).caughtUp();

  await Promise.all(cluster.servers.slice(1).map((server) => server.kill()));
  const options = { deadline: Date.now() + 60_000 };
  const calls = replicas.flatMap(({ chat }) => [
    chat.append(keyed("during"), options),
    chat.ack({ room, member: "bob", readSeq: 1 }, options),
    chat.fetch({ room }, options),
    chat.listRooms({}, options),
  ]);
  for (const { reason } of await Promise.allSettled(calls))
    expect(reason).toMatchObject({ code: UNAVAILABLE });
  expect(await subscriber.ended).toMatchObject({ reason: "STORE_UNAVAILABLE" });
  for (const replica of replicas) {
    await healthIs(replica, "NOT_SERVING");
    await expect(replica.chat.append(keyed("refused"))).rejects.toMatchObject({
      reason: "STORE_UNAVAILABLE",
    });
  }

  await cluster.servers[1].start();
  for (const replica of replicas) {
    await healthIs(replica, "SERVING");
    expect(await until("a retry lands", () => replica.chat.append(keyed("during")))).toMatchObject({
      seq: 2,
    });
  }
  const messages = await until("the room is read", () => fetchAll(chat, room));
  expect(messages.map(({ body }) => `${body}`)).toEqual(["before", "during"]);
});
