import { expect } from "vitest";
import { publish } from "../board/support.js";
import { managerOf, NatsServer, startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { accountWith, IMPATIENT, listening, refusedStart, serving, urlOf } from "./support.js";
import { startTap } from "./tap.js";

test.for(["2.9.10", "2.10.22"])(
  "nats-server %s is refused by name and version where copies are wanted",
  async (version, { scope }) => {
    const broker = await startNats(scope);
    const tap = await startTap(scope, broker);
    tap.fromBroker = ({ verb, bytes }) =>
      verb === "INFO" ? bytes.toString().replace(/"version":"[^"]*"/, `"version":"${version}"`) : bytes;

    expect(await refusedStart(scope, tap.url, { nats_replicas: 3 })).toContain(
      `nats-server ${version}, and nats_replicas above 1 needs 2.10.23`,
    );
    expect(await (await managerOf(broker)).streams.names().next()).toEqual([]);
  },
);

test("where the account requires bounds, the board works as shipped", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false, lines: accountWith("max_bytes_required: true") });
  const board = await serving(scope, broker.url);

  expect(await board.write(1)).toBe(true);
  publish(await broker.connect(), "post", { text: "by NATS" });

  await expect.poll(() => board.texts()).toEqual(["1", "by NATS"]);
});

test("a board that starts while the broker's address drops each connection comes up unaided", async ({
  scope,
}) => {
  const broker = await NatsServer.create(scope);
  const board = await listening(scope, urlOf(await startProxy(scope, broker.port)));
  expect(await board.client.health()).toBe("NOT_SERVING");

  await broker.start();

  await board.healthIs("SERVING");
  expect(await board.write(1)).toBe(true);
});

test("brokers that were down when a board started are still there for it to move to", async ({ scope }) => {
  const broker = await startNats(scope);
  const proxies = await Promise.all(range(1, 4).map(() => startProxy(scope, broker.port)));
  for (const proxy of proxies.slice(1)) proxy.cut();
  const board = await serving(scope, urlOf(...proxies), IMPATIENT);

  for (const [index, proxy] of proxies.entries()) {
    proxies[index - 1]?.cut();
    proxy.mend();
    await board.store(index + 1);
  }
  expect(await board.texts()).toEqual(["1", "2", "3", "4"]);
});
