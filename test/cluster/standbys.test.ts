import { expect } from "vitest";
import { bodiesOf, follow, keyed, message } from "../chat/support.js";
import { chatClient, follow as followLoop } from "../client/support.js";
import { backlogOf, CHANGED } from "../restore/support.js";
import { startPostgresCluster } from "../support/postgres-cluster.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { healthIs, IMPATIENT, PATIENT, startReplica, until } from "./support.js";

const room = "lobby";
const STANDBY = "postroom.chat.v1.ChatStoreService/standby";
const UNAVAILABLE = 14;

const standbyIs = ({ chat }, status) => expect.poll(() => chat.health(STANDBY)).toBe(status);
const standbyLines = ({ logs }) => logs.filter(({ msg }) => msg.includes("standby"));

test("the primary is found behind an absent host and a standby, and health and the log say whether a standby confirms", async ({
  scope,
}) => {
  const {
    primary,
    standbys: [standby],
  } = await startPostgresCluster(scope, { standbys: 1, synchronous: false });
  const hosts = [`127.0.0.1:${await freePort()}`, standby.address, primary.address];
  const replica = await startReplica(scope, primary.url.replace(primary.address, hosts.join()), PATIENT);
  expect((await replica.chat.openRoom({ room })).room).toMatchObject({ name: room });
  await standbyIs(replica, "NOT_SERVING");
  await expect
    .poll(() => standbyLines(replica))
    .toMatchObject([{ msg: expect.stringMatching(/no standby confirms/) }]);

  primary.reload({ synchronous_standby_names: "ANY 1 (*)" });
  await standbyIs(replica, "SERVING");
  await expect.poll(() => standbyLines(replica).at(-1).msg).toMatch(/a standby confirms/);

  await standby.kill();
  await standbyIs(replica, "NOT_SERVING");
});

test.for(["waits", "was cancelled", "was ended by a restart"])(
  "a write whose wait for a standby %s is not answered, nor is its retry, until a standby confirms",
  async (how, { scope }) => {
    const cluster = await startPostgresCluster(scope, { standbys: 1 });
    const {
      primary,
      standbys: [standby],
    } = cluster;
    const replicas = await Promise.all([1, 2].map(() => startReplica(scope, cluster.url, IMPATIENT)));
    const [{ chat }, other] = replicas;
    await chat.openRoom({ room });
    const append = (client) => client.append(keyed(room, "once")).catch((error) => error);
    const waits = "from pg_stat_activity where wait_event = 'SyncRep'";
    await standby.kill();

    const first = append(chat);
    await until("the commit waits", async () => (await primary.query(`select ${waits}`)).length > 0);
    if (how === "was ended by a restart") await primary.restart();
    // Either way of ending the wait leaves the commit visible, though no standby has it.
    if (how !== "waits") {
      await until("the message shows", async () => {
        await primary.query(`select pg_cancel_backend(pid) ${waits}`);
        return (await primary.query("select from postroom.messages")).length > 0;
      });
    }
    expect(await first).toMatchObject({ reason: "OUTCOME_UNKNOWN" });
    for (const replica of replicas) await until("the replica reads", () => replica.chat.getRoom({ room }));
    expect(await Promise.all([chat, other.chat].map(append))).toMatchObject([
      { code: UNAVAILABLE },
      { code: UNAVAILABLE },
    ]);

    await standby.start();
    expect(await until("the retry is answered", () => other.chat.append(keyed(room, "once")))).toMatchObject({
      seq: 1,
      duplicate: true,
    });
    expect(await bodiesOf(other.chat, room)).toEqual(["once"]);
  },
);

test("a failover under writers loses and doubles nothing, and a subscriber reads on", async ({ scope }) => {
  const cluster = await startPostgresCluster(scope);
  const replicas = await Promise.all([1, 2].map(() => startReplica(scope, cluster.url)));
  await replicas[0].chat.openRoom({ room });
  const { seen } = followLoop(
    chatClient(scope, { address: replicas[1].address }).subscribe({ room, member: "bob" }),
  );
  const stored = [];
  const refusals = new Set();
  let promoted = false;
  const write = async (writer) => {
    const { chat } = replicas[writer % 2];
    for (let n = 0, last = false; !last; n++) {
      last = promoted;
      const body = `${writer}.${n}`;
      const attempt = () => chat.append(keyed(room, body)).catch(({ reason }) => void refusals.add(reason));
      stored[(await until(`${body} is stored`, attempt)).seq - 1] = body;
    }
  };
  const writers = Promise.all(range(1, 8).map(write));

  await until("some are stored", () => stored.length > 50);
  await cluster.primary.kill();
  for (const replica of replicas) await healthIs(replica, "NOT_SERVING");
  await cluster.promote(await cluster.furthestStandby());
  promoted = true;
  await writers;

  expect(["STORE_UNAVAILABLE", "OUTCOME_UNKNOWN"]).toEqual(expect.arrayContaining([...refusals]));
  for (const { chat } of replicas) expect(await bodiesOf(chat, room)).toEqual(stored);
  await expect.poll(() => seen.flatMap(({ body }) => body?.toString() ?? [])).toEqual(stored);
});

test("a replica leaves an old primary that came back writable before a standby was promoted", async ({
  scope,
}) => {
  const cluster = await startPostgresCluster(scope);
  const replica = await startReplica(scope, cluster.url, IMPATIENT);
  const { chat } = replica;
  await chat.openRoom({ room });
  await chat.append(keyed(room, "before"));
  await cluster.primary.restart();
  await until("the replica is back on it", () => chat.append(keyed(room, "restarted")));
  await until("both standbys have it all", async () => {
    const counts = await Promise.all(
      cluster.standbys.map((standby) => standby.query("select from postroom.messages")),
    );
    return counts.every(({ length }) => length === 2);
  });

  const [promoted, follower] = cluster.standbys;
  await cluster.promote(promoted);
  await cluster.streaming(follower);

  expect(await until("a write is answered", () => chat.append(keyed(room, "after")))).toMatchObject({
    seq: 3,
  });
  expect(await promoted.query("select from postroom.messages")).toHaveLength(3);
  expect(await bodiesOf(chat, room)).toEqual(["before", "restarted", "after"]);
  await standbyIs(replica, "SERVING");
});

test.for([
  ["stays shorter", 0],
  ["grows longer unseen", 5],
])(
  "after failover to a standby that lacks commits, readers are told and nothing serves them, where history %s",
  async ([, newMessages], { scope }) => {
    const cluster = await startPostgresCluster(scope, { standbys: 1, synchronous: false });
    const {
      primary,
      standbys: [standby],
    } = cluster;
    const replica = await startReplica(scope, cluster.url, PATIENT);
    const { chat } = replica;
    const member = "bob";
    await chat.openRoom({ room, members: [member] });
    await chat.append(keyed(room, "kept"));
    await until(
      "the standby has it",
      async () => (await standby.query("select from postroom.messages")).length > 0,
    );
    await standby.kill("SIGINT");
    for (const body of ["lost 1", "lost 2"]) await chat.append(keyed(room, body));
    await chat.openRoom({ room: "lost", members: [member] });
    const reads = async () => ({
      fetched: await bodiesOf(chat, room),
      subscribed: (await follow(chat.subscribe({ room, asService: true })).caughtUp())
        .messages()
        .map(({ body }) => `${body}`),
      rooms: (await chat.listRooms()).rooms.map(({ name, headSeq }) => [name, headSeq]),
      inbox: (await chat.listInbox({ member })).cursors.map(({ unread }) => unread),
      previews: (await chat.listConversations({ member })).conversations.flatMap(
        ({ lastMessage }) => lastMessage?.body.toString() ?? [],
      ),
    });
    expect(await reads()).toMatchObject({ fetched: ["kept", "lost 1", "lost 2"], previews: ["lost 2"] });
    const stream = await follow(chat.subscribe({ room, member })).caughtUp();
    const loop = chatClient(scope, { address: replica.address }).inbox({ member }, { ack: "manual" });
    await backlogOf(loop);

    // The replica is frozen, so that it finds the new history as it would after a quick failover.
    replica.child.signal("SIGSTOP");
    await primary.kill();
    await standby.start();
    await cluster.promote(standby);
    const bodies = ["kept", ...range(1, newMessages).map((n) => `new ${n}`)];
    const other = newMessages > 0 && (await startReplica(scope, standby.url, PATIENT));
    for (const body of bodies.slice(1)) await other.chat.append(message(room, body));
    replica.child.signal("SIGCONT");

    expect(await stream.ended).toMatchObject(CHANGED);
    expect(await followLoop(loop).ended).toMatchObject(CHANGED);
    await healthIs(replica, "SERVING");
    expect(await reads()).toEqual({
      fetched: bodies,
      subscribed: bodies,
      rooms: [[room, bodies.length]],
      inbox: [bodies.length],
      previews: [bodies.at(-1)],
    });
    await expect(chat.getRoom({ room: "lost" })).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
    expect(await chat.append(keyed(room, "lost 1"))).toMatchObject({
      seq: bodies.length + 1,
      duplicate: false,
    });
  },
);
