import { CHAT_FORMAT } from "@postroom/chat-store/storage/format";
import { expect } from "vitest";
import { LOG_STREAM, PAGE_STREAM } from "../support/first-shard.js";
import { NatsServer, startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startTap } from "./broker-tap.js";
import { createReplica, healthIs, managerOf, PATIENT, startReplica, until } from "./support.js";

/** The one line that a replica prints as it refuses to start. */
async function refusalOf(scope, url, rows = {}) {
  const child = (await createReplica(scope, url, { ...PATIENT, ...rows })).spawn();
  expect(await child.exited).toBe(1);
  expect(child.stderr.trimEnd().split("\n")).toHaveLength(1);
  return child.stderr;
}

test.for(["2.9.10", "2.10.22"])(
  "nats-server %s is refused by name and version",
  async (version, { scope }) => {
    const broker = await startNats(scope);
    const tap = await startTap(scope, broker);
    tap.fromBroker = ({ verb, bytes }) =>
      verb === "INFO" ? bytes.toString().replace(/"version":"[^"]*"/, `"version":"${version}"`) : bytes;

    expect(await refusalOf(scope, tap.url)).toContain(`nats-server ${version}, and chat-store needs 2.10.23`);
    expect(await (await managerOf(broker)).streams.names().next()).toEqual([]);
  },
);

test.for([
  ["has no JetStream", { jetstream: false }, {}, /JetStream turned off/],
  ["takes only small messages", { lines: ["max_payload: 64KB"] }, {}, /max_payload is 65536/],
  ["is alone, where three copies are wanted", {}, { nats_replicas: 3 }, /nats_replicas 3: .*non-clustered/],
])("a broker that %s is refused plainly", async ([, options, rows, expected], { scope }) => {
  expect(await refusalOf(scope, (await startNats(scope, options)).url, rows)).toMatch(expected);
});

test("a broker's password is a conf row, and a wrong one is refused without being shown", async ({
  scope,
}) => {
  const { url } = await startNats(scope, { lines: ["authorization { user: chat, password: sesame }"] });
  const refusal = await refusalOf(scope, url, { nats_user: "chat", nats_password: "barley" });
  expect(refusal).toMatch(/authorization/i);
  expect(refusal).not.toContain("barley");

  const { chat } = await startReplica(scope, url, { ...PATIENT, nats_user: "chat", nats_password: "sesame" });
  expect((await chat.openRoom({ room: "lobby" })).room).toMatchObject({ name: "lobby" });
});

test("a stream of a newer format is refused by name", async ({ scope }) => {
  const broker = await startNats(scope);
  const version = CHAT_FORMAT.version + 1;
  const { streams } = await managerOf(broker);
  await streams.add({ name: LOG_STREAM, description: `${CHAT_FORMAT.name}/${version}` });

  expect(await refusalOf(scope, broker.url)).toContain(`${LOG_STREAM} has format version ${version}`);
  expect(await streams.names().next()).toEqual([LOG_STREAM]);
});

test("a log whose pages are gone is not given empty ones", async ({ scope }) => {
  const broker = await startNats(scope);
  const replica = await startReplica(scope, broker.url, PATIENT);
  const { streams } = await managerOf(broker);
  await streams.delete(PAGE_STREAM);
  await replica.restart();

  expect(await replica.chat.health()).toBe("NOT_SERVING");
  await expect(replica.chat.listRooms()).rejects.toThrow(`${PAGE_STREAM} is gone`);
  expect(await streams.names().next()).toEqual([LOG_STREAM]);
});

test.for(["refuses connections", "drops each connection"])(
  "a replica that starts while the broker's address %s comes up unaided",
  async (trouble, { scope }) => {
    const broker = await NatsServer.create(scope);
    const { port } = trouble === "refuses connections" ? broker : await startProxy(scope, broker.port);
    const replica = await createReplica(scope, `nats://127.0.0.1:${port}`, PATIENT);
    await replica.start();
    expect(await replica.chat.health()).toBe("NOT_SERVING");
    await expect(replica.chat.openRoom({ room: "lobby" })).rejects.toMatchObject({
      reason: "STORE_UNAVAILABLE",
    });

    await broker.start();
    await healthIs(replica, "SERVING");
    expect((await replica.chat.openRoom({ room: "lobby" })).room).toMatchObject({ name: "lobby" });
  },
);

test("brokers that were down when a replica started are still there for it to move to", async ({ scope }) => {
  const broker = await startNats(scope);
  const proxies = await Promise.all(range(1, 4).map(() => startProxy(scope, broker.port)));
  for (const proxy of proxies.slice(1)) proxy.cut();
  const { chat } = await startReplica(scope, proxies.map(({ address }) => `nats://${address}`).join(), {
    nats_timeout_ms: 1000,
  });

  for (const [index, proxy] of proxies.entries()) {
    proxies[index - 1]?.cut();
    proxy.mend();
    await until("a read is answered", () => chat.listRooms());
  }
  expect((await chat.openRoom({ room: "lobby" })).room).toMatchObject({ name: "lobby" });
});
