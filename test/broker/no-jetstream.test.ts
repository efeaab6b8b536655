import { expect } from "vitest";
import { publish } from "../board/support.js";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { IMPATIENT, listening, reload, serving, urlOf } from "./support.js";
import { startTap } from "./tap.js";

const ON_CLUSTER = { nats_replicas: 3, nats_timeout_ms: 2000 };

/** A tap whose `greetings` counts the times that the broker has told a client that it has no JetStream. */
async function startCountingTap(scope, broker) {
  const tap = Object.assign(await startTap(scope, broker), { greetings: 0 });
  tap.fromBroker = ({ verb, bytes }) => {
    if (verb === "INFO" && !bytes.includes('"jetstream":true')) tap.greetings++;
    return bytes;
  };
  return tap;
}

function restartWith(broker, jetstream) {
  return Object.assign(broker, { jetstream }).restart();
}

/** A replica that is on the first broker of three, since the way to the others is cut until `mend`. */
async function startOnFirstOfThree(scope) {
  const [first, ...others] = (await startCluster(scope, { sync: false })).servers;
  const tap = await startCountingTap(scope, first);
  const proxies = await Promise.all(others.map(async ({ port }) => (await startProxy(scope, port)).cut()));
  const replica = await serving(scope, urlOf(tap, ...proxies), ON_CLUSTER);
  await replica.store(1);
  const mend = () => {
    for (const proxy of proxies) proxy.mend();
  };
  return { first, others, tap, proxies, replica, mend };
}

/** Posts with no ts have nothing but their place in the capturing stream to be known by. */
async function expectTakenOnce(scope, replica, brokers) {
  const rival = await serving(scope, urlOf(...brokers), ON_CLUSTER);
  const agent = await brokers[0].connect();
  const before = await replica.texts();
  const sent = range(1, 20).map((n) => `no ts ${n}`);

  for (const text of sent) publish(agent, "post", { text });
  for (const board of [replica, rival]) await expect.poll(() => board.texts()).toContain(sent.at(-1));
  await replica.store(100, "last");

  expect(await replica.texts()).toEqual([...before, ...sent, "last"]);
}

test("the board moves on when its broker, one of three, comes back without JetStream", async ({ scope }) => {
  const { first, others, tap, proxies, replica, mend } = await startOnFirstOfThree(scope);

  await restartWith(first, false);
  await replica.eventually("it has reached that broker", () => tap.greetings > 0);
  mend();

  await replica.store(2);
  await replica.healthIs("SERVING");
  await replica.eventually("it is on another broker", () => proxies.some(({ inUse }) => inUse));
  await expect.poll(() => replica.texts()).toEqual(["1", "2"]);
  await expectTakenOnce(scope, replica, others);
});

test("the board goes on when its broker, one of three, loses JetStream and keeps its clients", async ({
  scope,
}) => {
  const { first, others, replica, mend } = await startOnFirstOfThree(scope);
  mend();

  await reload(first, /jetstream \{[^}]*\}/, "");
  await first.child.printed(/JetStream Shutdown/);

  await replica.store(2);
  await replica.healthIs("SERVING");
  await expect.poll(() => replica.texts()).toEqual(["1", "2"]);
  await expectTakenOnce(scope, replica, others);
});

test("the board waits at its start for a broker with JetStream, when only one without it answers", async ({
  scope,
}) => {
  const tap = await startCountingTap(scope, await startNats(scope, { jetstream: false }));
  const broker = await startNats(scope, { sync: false });
  const proxy = (await startProxy(scope, broker.port)).cut();
  const replica = await listening(scope, urlOf(tap, proxy), IMPATIENT);
  await replica.eventually("it has reached the one without", () => tap.greetings > 0);
  await replica.healthIs("NOT_SERVING");

  proxy.mend();

  await replica.store(1);
  await replica.healthIs("SERVING");
  await replica.service.child.kill();
  const agent = await broker.connect();
  publish(agent, "post", { text: "while down" });
  await agent.flush();
  await replica.service.start();
  await expect.poll(() => replica.texts()).toEqual(["1", "while down"]);
});

test("the board outlasts a lone broker's spell without JetStream", async ({ scope }) => {
  const broker = await startNats(scope);
  const tap = await startCountingTap(scope, broker);
  const replica = await serving(scope, tap.url, IMPATIENT);
  await replica.store(1);

  await restartWith(broker, false);
  await replica.eventually("it has reached the broker", () => tap.greetings > 0);
  await replica.logs("JetStream");
  await replica.healthIs("NOT_SERVING");
  await restartWith(broker, true);

  await replica.healthIs("SERVING");
  await replica.store(2);
  expect(await replica.texts()).toEqual(["1", "2"]);
  expect(replica.output).not.toContain("posts published while the board is down are lost");
});
