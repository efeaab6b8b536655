import { describe, expect } from "vitest";
import { publish, watching } from "../board/support.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { IMPATIENT, listening, reload, serving } from "./support.js";

const LOGIN = { nats_user: "postroom", nats_password: "sesame" };
const AUTHORIZATION = /^authorization .*$/m;

/** What the docs tell an operator to grant. */
const DOCUMENTED = {
  publish: ["$JS.API.STREAM.>", "$JS.API.CONSUMER.>", "$KV.>", "postroom.board-replicas.>", "_INBOX.>"],
  subscribe: ["postroom.board-replicas.>", "_INBOX.>", "*.board.>"],
};

/** A conf line with the board's user, and the user "agent", who may do anything. */
function authorization({ password = "sesame", permissions }) {
  const users = [
    { user: "postroom", password, permissions },
    { user: "agent", password: "agent" },
  ];
  return `authorization ${JSON.stringify({ users })}`;
}

function startGuardedBroker(scope, user = {}) {
  return startNats(scope, { lines: [authorization(user)] });
}

const CHANGES = {
  reload: (broker, user) => reload(broker, AUTHORIZATION, authorization(user)),
  restart: (broker, user) => Object.assign(broker, { lines: [authorization(user)] }).restart(),
};

test.for(Object.keys(CHANGES))(
  "the board names a password that was changed by a %s, and recovers when it is back",
  async (how, { scope }) => {
    const broker = await startGuardedBroker(scope);
    const replica = await serving(scope, broker.url, { ...LOGIN, ...IMPATIENT });
    await replica.store(1);

    await CHANGES[how](broker, { password: "barley" });
    await replica.healthIs("NOT_SERVING");
    await replica.logs("Authorization Violation");
    await expect
      .poll(() => replica.client.listSessions().catch((error) => error.message))
      .toMatch(/^STORE_UNAVAILABLE: .*Authorization Violation/);

    await CHANGES[how](broker, {});
    await replica.healthIs("SERVING");
    await replica.store(2);
    expect(await replica.texts()).toEqual(["1", "2"]);
    expect(replica.output).not.toContain("sesame");
  },
);

describe.for([
  ["subscribe", "postroom.board-replicas."],
  ["subscribe", "_INBOX."],
  ["publish", "$JS.API.CONSUMER."],
  ["publish", "$KV."],
])("the board, when it may not %s to %s>,", ([verb, prefix]) => {
  const denied = { permissions: { [verb]: { deny: [`${prefix}>`] } } };

  test.for(["from its start", "all of a sudden"])("%s, says so and recovers", async (when, { scope }) => {
    const sudden = when === "all of a sudden";
    const broker = await startGuardedBroker(scope, sudden ? {} : denied);
    const replica = await listening(scope, broker.url, { ...LOGIN, ...IMPATIENT });
    if (sudden) {
      await replica.store(1);
      await CHANGES.reload(broker, denied);
    }

    // Some subjects are used only by a write, whose outcome depends on the subject.
    await replica.write(1).catch(() => {});
    await replica.write(2).catch(() => {});
    await replica.logs("Permissions Violation", prefix);
    await replica.healthIs("NOT_SERVING");

    await CHANGES.reload(broker, {});
    await replica.healthIs("SERVING");
    for (const n of [1, 2]) await replica.store(n);
    expect((await replica.texts()).sort()).toEqual(["1", "2"]);
  });
});

test("the board needs only the documented permissions", async ({ scope }) => {
  const broker = await startGuardedBroker(scope, { permissions: DOCUMENTED });
  const replicas = [await serving(scope, broker.url, LOGIN), await serving(scope, broker.url, LOGIN)];
  const [one, two] = replicas;
  const watcher = watching(two.client.watch());
  await watcher.caughtUp();

  await Promise.all(range(1, 40).map((n) => replicas[n % 2].store(n)));
  const agent = await broker.connect({ user: "agent", pass: "agent" });
  publish(agent, "post", { text: "by NATS" });
  await watcher.reaches(41);
  await one.client.register({ paneId: "w2" });
  await one.client.retainRoster({ livePaneIds: ["w1"] });
  await one.service.restart("SIGTERM");

  expect(await one.texts()).toHaveLength(41);
  expect((await agent.request("default.board.alive", "", { timeout: 10_000 })).string()).toBe("recording");
  expect((await one.client.listSessions()).sessions).toEqual(["default"]);
  for (const replica of replicas) expect(await replica.client.health()).toBe("SERVING");
  // It also asks for dotted sessions, which these permissions leave out.
  const violations = broker.child.stderr.split("\n").filter((line) => line.includes("Violation"));
  expect(violations.filter((line) => !line.includes('"*.*.board.'))).toEqual([]);
  await one.logs("may go unheard", "*.*.board.");
});

test.for(["subscribe", "publish"])(
  "a board that may not %s for requests warns and serves",
  async (verb, { scope }) => {
    const permissions = { ...DOCUMENTED, [verb]: DOCUMENTED[verb].slice(0, -1) };
    const broker = await startGuardedBroker(scope, { permissions });
    const board = await serving(scope, broker.url, LOGIN);

    (await broker.connect({ user: "agent", pass: "agent" })).publish("default.board.alive", "", {
      reply: "_INBOX.a",
    });

    await board.logs("not answering alive and query", "Permissions Violation");
    expect(await board.write(1)).toBe(true);
    expect(await board.client.health()).toBe("SERVING");
  },
);

test("a password in nats_url may hold a % that starts no escape", async ({ scope }) => {
  const lines = ['authorization { user: postroom, password: "100%sure@" }'];
  const { port } = await startNats(scope, { lines, sync: false });
  const replica = await serving(scope, `nats://postroom:100%sure%40@127.0.0.1:${port}`);

  expect(await replica.write(1)).toBe(true);
});
