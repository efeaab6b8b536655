import { expect } from "vitest";
import { startCluster } from "../support/nats-cluster.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { connectionsOf } from "./sockets.js";
import { SERVICE_NAMES, serving } from "./support.js";

/** A post and its envelope must fit in one message of the broker's. */
const LARGE = {
  "chat-store": { bytes: 1024 * 1024, rows: {} },
  board: { bytes: 1_000_000, rows: { text_bytes_max: 1_000_000 } },
};

test.for(SERVICE_NAMES)(
  "%s leaves a frozen broker though megabytes are unsent, and stores each write once",
  async (name, { scope }) => {
    const { bytes, rows } = LARGE[name];
    const { url, servers } = await startCluster(scope, { sync: false });
    const replica = await serving(scope, name, url, { nats_replicas: 3, nats_timeout_ms: 2000, ...rows });
    // Writes to one place wait for each other, so each has its own.
    const places = range(1, 8).map((n) => `place-${n}`);
    await Promise.all(places.map((place) => replica.store(1, "before", place)));
    await expect.poll(() => connectionsOf(replica.service, servers)).toHaveLength(1);
    const [used] = connectionsOf(replica.service, servers);

    servers.find(({ port }) => port === used.port).child.signal("SIGSTOP");
    await Promise.all(places.map((place) => replica.store(2, place.padEnd(bytes, "x"), place)));

    expect(connectionsOf(replica.service, servers)).not.toContainEqual(used);
    await replica.service.restart();
    for (const place of places) {
      await expect
        .poll(async () => (await replica.texts(place)).map((text) => [text.slice(0, 7), text.length]))
        .toEqual([
          ["before", 6],
          [place, bytes],
        ]);
    }
  },
);
