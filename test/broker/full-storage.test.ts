import { describe, expect } from "vitest";
import { publish } from "../board/support.js";
import { exportText } from "../chat/support.js";
import { NatsServer } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { accountWith, listening, serving } from "./support.js";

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

/** Has another program's stream take the storage to its last byte, and gives the way to free it. */
async function fillStorage(broker) {
  const connection = await broker.connect();
  const { streams } = await connection.jetstreamManager();
  await streams.add({ name: "ballast", subjects: ["b"] });
  const isStored = (size) =>
    connection
      .jetstream()
      .publish("b", Buffer.alloc(size))
      .then(Boolean, (error) => {
        expect(error.api_error?.description).toMatch(/resource/);
        return false;
      });
  for (const size of [500_000, 50_000, 5000, 500, 0]) while (await isStored(size));
  return () => streams.delete("ballast");
}

describe.for(["max_file_store", "max_file"])("at the broker's %s", (limit) => {
  test("chat-store refuses writes, and rooms can still be read and exported", async ({ scope }) => {
    const broker = await startSmallBroker(scope, limit);
    const chat = await serving(scope, "chat-store", broker.url);
    // The large one is in pages, and the small one in the log.
    const texts = ["large".padEnd(600_000, "x"), "small"];
    for (const [n, text] of texts.entries()) await chat.write(n, text);
    const room = "default";
    const exported = await exportText(chat.client, room);
    const expectReadOnly = async (replica) => {
      await expect(replica.write(2)).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
      await replica.healthIs("NOT_SERVING");
      expect((await replica.client.getRoom({ room })).room.headSeq).toBe(2);
      expect(await replica.texts()).toEqual(texts);
      expect((await replica.client.listRooms()).rooms).toMatchObject([{ name: room }]);
      expect(await exportText(replica.client, room)).toBe(exported);
    };

    const free = await fillStorage(broker);
    await expectReadOnly(chat);
    const late = await listening(scope, "chat-store", broker.url);
    await expectReadOnly(late);

    await free();
    for (const replica of [chat, late]) await replica.healthIs("SERVING");
    await late.write(3);
    expect(await chat.texts()).toEqual([...texts, "3"]);
  });

  test("the board refuses only the session whose bucket cannot be reserved", async ({ scope }) => {
    const broker = await startSmallBroker(scope, limit);
    // The capturing stream and two buckets fit.
    const rows = { intake_bytes_max: MIB, retention_bytes_max: 3 * MIB };
    const board = await serving(scope, "board", broker.url, rows);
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
