import { describe, expect } from "vitest";
import { publish } from "../board/support.js";
import { NatsServer } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { accountWith, serving } from "./support.js";

const MIB = 1024 * 1024;
const STORAGE_BYTES = 8 * MIB;

async function startSmallBroker(scope, limit) {
  const broker = await NatsServer.create(scope, { jetstream: false });
  const [brokerBytes, accounts] =
    limit === "max_file_store"
      ? [STORAGE_BYTES, []]
      : [1024 * MIB, accountWith(`max_file: ${STORAGE_BYTES}`)];
  const store = `store_dir: ${JSON.stringify(broker.storeDir)}, max_file_store: ${brokerBytes}`;
  broker.lines = [`jetstream { ${store} }`, ...accounts];
  return broker.start();
}

describe.for(["max_file_store", "max_file"])("at the broker's %s", (limit) => {
  test("the board refuses only the session whose bucket cannot be reserved", async ({ scope }) => {
    const broker = await startSmallBroker(scope, limit);
    // The capturing stream and two buckets fit.
    const rows = { intake_bytes_max: MIB, retention_bytes_max: 3 * MIB };
    const board = await serving(scope, broker.url, rows);
    for (const session of ["first", "second"]) expect(await board.write(1, "1", session)).toBe(true);

    await expect(board.write(1, "1", "third")).rejects.toMatchObject({
      reason: "LIMIT_REACHED",
      metadata: { row: "retention_bytes_max" },
    });
    expect(await board.client.health()).toBe("SERVING");

    const agent = await broker.connect();
    for (const session of ["third", "fourth", "first"]) publish(agent, "post", { text: "by NATS" }, session);
    await expect.poll(() => board.texts("first")).toEqual(["1", "by NATS"]);
    publish(agent, "post", { text: "later" }, "second");
    await expect.poll(() => board.texts("second")).toEqual(["1", "later"]);
    expect(await board.write(2, "2", "first")).toBe(true);
    expect(await board.client.health()).toBe("SERVING");
  });
});
