import { describe, expect } from "vitest";
import { publish, watching } from "../board/support.js";
import { appendAll, exportText, follow, importText, message } from "../chat/support.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { IMPATIENT, listening, reload, SERVICE_NAMES, serving } from "./support.js";

const LOGIN = { nats_user: "postroom", nats_password: "sesame" };
const AUTHORIZATION = /^authorization .*$/m;

/** What the docs tell an operator to grant. */
const DOCUMENTED = {
  "chat-store": {
    publish: ["postroom.chat.>", "$JS.API.STREAM.>"],
    subscribe: ["postroom.chat.>", "_INBOX.>"],
  },
  board: {
    publish: ["$JS.API.STREAM.>", "$JS.API.CONSUMER.>", "$KV.>", "postroom.board-replicas.>", "_INBOX.>"],
    subscribe: ["postroom.board-replicas.>", "_INBOX.>", "*.board.>"],
  },
};

/** A conf line with the services' user, and the user "agent", who may do anything. */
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

describe.for(SERVICE_NAMES)("%s", (name) => {
  test.for(Object.keys(CHANGES))(
    "names a password that was changed by a %s, and recovers when it is back",
    async (how, { scope }) => {
      const broker = await startGuardedBroker(scope);
      const replica = await serving(scope, name, broker.url, { ...LOGIN, ...IMPATIENT });
      await replica.store(1);
      const list = () => (name === "board" ? replica.client.listSessions() : replica.client.listRooms());

      await CHANGES[how](broker, { password: "barley" });
      await replica.healthIs("NOT_SERVING");
      await replica.logs("Authorization Violation");
      await expect
        .poll(() => list().catch((error) => error.message))
        .toMatch(/^STORE_UNAVAILABLE: .*Authorization Violation/);

      await CHANGES[how](broker, {});
      await replica.healthIs("SERVING");
      await replica.store(2);
      expect(await replica.texts()).toEqual(["1", "2"]);
      expect(replica.output).not.toContain("sesame");
    },
  );
});

describe.for([
  ["chat-store", "subscribe", "postroom.chat.feed."],
  ["chat-store", "subscribe", "_INBOX."],
  ["chat-store", "publish", "postroom.chat.log."],
  ["chat-store", "publish", "$JS.API.STREAM."],
  ["board", "subscribe", "postroom.board-replicas."],
  ["board", "subscribe", "_INBOX."],
  ["board", "publish", "$JS.API.CONSUMER."],
  ["board", "publish", "$KV."],
])("%s, when it may not %s to %s>,", ([name, verb, prefix]) => {
  const denied = { permissions: { [verb]: { deny: [`${prefix}>`] } } };

  test.for(["from its start", "all of a sudden"])("%s, says so and recovers", async (when, { scope }) => {
    const sudden = when === "all of a sudden";
    const broker = await startGuardedBroker(scope, sudden ? {} : denied);
    const replica = await listening(scope, name, broker.url, { ...LOGIN, ...IMPATIENT });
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

test("a subscriber hears of another replica's message once news is allowed again", async ({ scope }) => {
  const broker = await startGuardedBroker(scope);
  const reader = await serving(scope, "chat-store", broker.url, LOGIN);
  const writer = await serving(scope, "chat-store", broker.url, {
    nats_user: "agent",
    nats_password: "agent",
  });
  await writer.write(1);
  await CHANGES.reload(broker, { permissions: { subscribe: { deny: ["postroom.chat.feed.>"] } } });
  await reader.healthIs("NOT_SERVING");
  await CHANGES.reload(broker, {});
  await reader.healthIs("SERVING");
  const subscriber = await follow(reader.client.subscribe({ room: "default", member: "ann" })).caughtUp();

  await writer.write(2);

  await expect.poll(() => subscriber.seqs()).toEqual([1, 2]);
});

/** Two replicas whose user has the documented permissions and no others. */
async function startPair(scope, name, rows = {}) {
  const broker = await startGuardedBroker(scope, { permissions: DOCUMENTED[name] });
  const start = () => serving(scope, name, broker.url, { ...LOGIN, ...rows });
  const replicas = [await start(), await start()];
  const expectNothingDenied = async () => {
    for (const replica of replicas) expect(await replica.client.health()).toBe("SERVING");
    expect(broker.child.stderr).not.toContain("Violation");
  };
  return { broker, replicas, expectNothingDenied };
}

test("chat-store needs only the documented permissions", async ({ scope }) => {
  const { replicas, expectNothingDenied } = await startPair(scope, "chat-store", { page_keep_ms: 1000 });
  const [one, two] = replicas.map(({ client }) => client);
  const place = { room: "default", member: "bob" };
  await one.openRoom(place);
  await one.joinRoom(place);
  const inbox = await follow(two.subscribeInbox(place)).caughtUp();

  const appends = range(1, 20).map((n) => message(place.room, `${n}`));
  await Promise.all([one, two].map((client) => appendAll(client, appends, 1)));
  await one.append(message(place.room, Buffer.alloc(600_000)));
  await expect.poll(() => inbox.seqs()).toEqual(range(1, 41));
  await two.ack({ ...place, readSeq: 41 });
  await two.leaveRoom(place);
  await importText(one, "copy", await exportText(two, place.room));
  await replicas[0].service.restart("SIGTERM");

  expect((await one.listRooms()).rooms).toMatchObject([{ headSeq: 41 }, { headSeq: 41 }]);
  expect(await one.auditRoom(place)).toEqual({ ok: true, problems: [] });
  await expectNothingDenied();
});

test("the board needs only the documented permissions", async ({ scope }) => {
  const { broker, replicas, expectNothingDenied } = await startPair(scope, "board");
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
  await expectNothingDenied();
});

test.for(["subscribe", "publish"])(
  "a board that may not %s for requests warns and serves",
  async (verb, { scope }) => {
    const permissions = { ...DOCUMENTED.board, [verb]: DOCUMENTED.board[verb].slice(0, -1) };
    const broker = await startGuardedBroker(scope, { permissions });
    const board = await serving(scope, "board", broker.url, LOGIN);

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
  const replica = await serving(scope, "chat-store", `nats://postroom:100%sure%40@127.0.0.1:${port}`);

  expect(await replica.write(1)).toBe(true);
});
