import { expect } from "vitest";
import { startCluster } from "../support/nats-cluster.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { connectionsOf } from "./sockets.js";
import { serving } from "./support.js";

/** A post and its envelope must fit in one message of the broker's. */
const BYTES = 1_000_000;

test("the board leaves a frozen broker though megabytes are unsent, and stores each write once", async ({
  scope,
}) => {
  const { url, servers } = await startCluster(scope, { sync: false });
  const replica = await serving(scope, url, {
    nats_replicas: 3,
    nats_timeout_ms: 2000,
    text_bytes_max: BYTES,
  });
  // Writes to one session wait for each other, so each has its own.
  const sessions = range(1, 8).map((n) => `session-${n}`);
  await Promise.all(sessions.map((session) => replica.store(1, "before", session)));
  await expect.poll(() => connectionsOf(replica.service, servers)).toHaveLength(1);
  const [used] = connectionsOf(replica.service, servers);

  servers.find(({ port }) => port === used.port).child.signal("SIGSTOP");
  await Promise.all(sessions.map((session) => replica.store(2, session.padEnd(BYTES, "x"), session)));

  expect(connectionsOf(replica.service, servers)).not.toContainEqual(used);
  await replica.service.restart();
  for (const session of sessions) {
    await expect
      .poll(async () => (await replica.texts(session)).map((text) => [text.slice(0, 9), text.length]))
      .toEqual([
        ["before", 6],
        [session, BYTES],
      ]);
  }
});
