import { expect } from "vitest";
import { DURABLE_STORES, publish } from "../board/support.js";
import { managerOf, startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { listening, serving } from "./support.js";

const LISTED = { intake_sessions: "default, team.alpha" };

async function startWithOrders(scope) {
  const broker = await startNats(scope, { sync: false });
  await (await managerOf(broker)).streams.add({ name: "orders", subjects: ["orders.>"] });
  return broker;
}

/** Publishes one post to each session, in order, with the session's name as its text. */
async function postTo(broker, ...sessions) {
  const agent = await broker.connect();
  for (const session of sessions) publish(agent, "post", { text: session }, session);
  await agent.flush();
}

async function expectSessions(board, ...sessions) {
  for (const session of sessions) await expect.poll(() => board.texts(session)).toEqual([session]);
  expect((await board.client.listSessions()).sessions).toEqual(sessions);
}

test.for(DURABLE_STORES)(
  "beside a stream that overlaps its subjects, a board on the %s store serves gRPC and names the cure",
  async (store, { scope }) => {
    const board = await listening(scope, (await startWithOrders(scope)).url, { store });

    await board.healthIs("SERVING");
    await board.logs("overlap", "intake_sessions");

    expect(await board.write(1)).toBe(true);
    expect(await board.client.health()).toBe("SERVING");
  },
);

test("listed sessions overlap no other stream, and are captured while the board is down", async ({
  scope,
}) => {
  const broker = await startWithOrders(scope);
  const board = await serving(scope, broker.url, LISTED);
  expect(board.output).not.toContain("overlap");
  await board.service.child.kill();

  await postTo(broker, "other", "team", "default", "team.alpha");
  await board.service.start();

  await expectSessions(board, "default", "team.alpha");
  publish(await broker.connect(), "register", { pane_id: "w7" }, "team.alpha");
  await expect
    .poll(async () => (await board.client.getRoster({ session: "team.alpha" })).roster)
    .toMatchObject([{ paneId: "w7" }]);
});

test("only listed sessions are taken from a broker without JetStream", async ({ scope }) => {
  const broker = await startNats(scope, { jetstream: false });
  const board = await serving(scope, broker.url, { store: "embedded", ...LISTED });

  await postTo(broker, "other", "default", "team.alpha");

  await expectSessions(board, "default", "team.alpha");
  await board.logs('"session":"other"', "are dropped", "intake_sessions|default, team.alpha, other");
});

test.for([true, false])(
  "as shipped, a session with any number of dots takes posts and requests, JetStream %s",
  async (jetstream, { scope }) => {
    const broker = await startNats(scope, { jetstream, sync: false });
    const board = await serving(scope, broker.url, { store: "embedded" });
    const agent = await broker.connect();
    const sessions = [Array(32).fill("a").join("."), "my.board.board", "my.project", "org.team.project"];

    await postTo(broker, ...sessions);
    await expectSessions(board, ...sessions);
    publish(agent, "ui.post", { text: "named" }, "my.project");
    publish(agent, "register", { pane_id: "w7" }, "my.project");

    await expect.poll(() => board.texts("my.project:ui")).toEqual(["named"]);
    await expect
      .poll(async () => (await agent.request("my.project.board.query")).json())
      .toMatchObject({ threads: [{ root: { text: "my.project" } }], roster: [{ pane_id: "w7" }] });
    expect((await agent.request("org.team.project.board.alive")).string()).toBe("recording");
    await board.logs("only while the board runs", "intake_sessions|*, my.project");
    expect(board.service.logs.filter(({ session }) => session === "my.project")).toHaveLength(1);
  },
);

test("replicas store a dotted session's posts once, before and after it is listed as the log says", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const [one, two] = [await serving(scope, broker.url), await serving(scope, broker.url)];
  const agent = await broker.connect();
  const send = async (numbers) => {
    for (const n of numbers) publish(agent, "post", { text: `${n}` }, "my.project");
    await agent.flush();
  };
  const has = (last) =>
    expect
      .poll(async () => (await one.texts("my.project")).map(Number).sort((a, b) => a - b))
      .toEqual(range(1, last));
  await (await agent.jetstream().views.kv("settings")).put("board.post", "{}");

  await send(range(1, 40));
  await has(40);
  for (const { service } of [one, two])
    await service.restart("SIGTERM", { intake_sessions: "*, my.project" });
  for (const { service } of [one, two]) await service.child.kill();
  await send(range(41, 50));
  await one.service.start();
  await send([51]);

  await has(51);
  expect((await one.client.listSessions()).sessions).toEqual(["my.project"]);
});

test("named boards that no stream can capture beside a pattern are still taken", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url, { intake_sessions: "*, ci.*" });

  publish(await broker.connect(), "ui.post", { text: "named" });

  await expect.poll(() => board.texts("default:ui")).toEqual(["named"]);
});

test("a changed list takes effect at the next start, and what was captured before is kept", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url);
  await board.service.child.kill();
  await postTo(broker, "default");

  await board.service.start(LISTED);
  await board.healthIs("SERVING");
  await postTo(broker, "other", "team.alpha");
  await expectSessions(board, "default", "team.alpha");

  await board.service.restart("SIGTERM", { intake_sessions: "*" });
  await board.healthIs("SERVING");
  await postTo(broker, "other");
  await expectSessions(board, "default", "other", "team.alpha");
});

test("the capturing stream knows a publisher's message id for the broker's usual two minutes", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  await serving(scope, broker.url);

  const { config } = await (await managerOf(broker)).streams.info("postroom-board-intake");
  expect(config.duplicate_window).toBe(120e9);
});
