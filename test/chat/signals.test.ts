import { describe, expect } from "vitest";
import { PATIENT, startReplica, until } from "../cluster/support.js";
import { startPostgresCluster } from "../support/postgres-cluster.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, follow, message, startChat } from "./support.js";

const signal = (room, body, more = {}) => ({ room, sender: "alice", body: Buffer.from(body), ...more });
const reasonOf = (call) =>
  call.then(
    () => "done",
    (error) => error.reason,
  );

/** What has come so far, in order: a signal as its body, a message as its seq, and "lost". */
function events({ frames }) {
  return frames.flatMap(({ signalsLost, signals, messages }) => [
    ...(signalsLost ? ["lost"] : []),
    ...signals.map(({ body }) => body.toString().trim()),
    ...messages.map(({ seq }) => seq),
  ]);
}

/** Opens a subscription that reads nothing once it has caught up, and fills its flow-control window from `room`. */
async function stalled(stream, chat, room) {
  const followed = await follow(stream).caughtUp();
  stream.pause();
  for (const _ of range(1, 40)) await chat.append(message(room, Buffer.alloc(64 * 1024)));
  return { ...followed, resume: () => stream.resume() };
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true, signal_queue_bytes_max: 64 * 1024 });

  test("a signal reaches open subscriptions and inboxes, and is not stored or fed", async () => {
    const { here, there } = shared;
    const room = "typing";
    await here.openRoom({ room, members: ["ann", "bob"] });
    const streams = [
      there.subscribe({ room, member: "bob" }),
      there.subscribe({ room, asService: true }),
      there.subscribeInbox({ member: "bob", withState: true }),
    ];
    const readers = await Promise.all(streams.map((stream) => follow(stream).caughtUp()));
    const worker = await follow(there.consume({ group: "push", prefix: room })).caughtUp();

    await here.signal({ room, asMember: "ann" });

    for (const { frames } of readers) {
      await expect
        .poll(() => frames.at(-1))
        .toMatchObject({ room, signals: [{ sender: "ann", body: Buffer.alloc(0) }], signalsLost: false });
    }
    const later = await follow(there.subscribe({ room, member: "ann" })).caughtUp();
    expect(await here.append(message(room, "hello"))).toMatchObject({ seq: 1 });
    await expect.poll(() => [events(later), worker.seqs()]).toEqual([[1], [1]]);
    expect(worker.frames.filter((frame) => frame.room === room)).toHaveLength(1);
  });

  test("signals and messages keep the order of their calls, through any replica", async () => {
    const { here, there } = shared;
    const room = "assistant";
    await here.openRoom({ room, members: ["cy"] });
    const streams = [here.subscribe({ room, member: "cy" }), there.subscribeInbox({ member: "cy" })];
    const readers = await Promise.all(streams.map((stream) => follow(stream).caughtUp()));
    const expected = [];
    for (const n of range(1, 60)) {
      const chat = n % 2 ? here : there;
      if (n % 3 === 0) expected.push((await chat.append(message(room, "answer"))).seq);
      else await chat.signal(signal(room, `token ${n}`)).then(() => expected.push(`token ${n}`));
    }
    for (const reader of readers) await expect.poll(() => events(reader)).toEqual(expected);
  });

  test("whoever may not append may not signal, and the longest signal gets through", async () => {
    const { here, there } = shared;
    const [room, sender] = ["r", "s"].map((letter) => letter.repeat(256));
    await here.openRoom({ room });
    await here.leaveRoom({ room, member: "gone" });
    const reader = await follow(there.subscribe({ room, asService: true })).caughtUp();
    const refused = [
      signal("absent", ""),
      signal(room, "", { sender: "" }),
      signal(room, "", { sender: "gone" }),
      signal(room, "", { sender: "", asMember: "stranger" }),
      signal(room, "", { asMember: "bob" }),
      signal(room, Buffer.alloc(4097)),
    ];
    expect(await Promise.all(refused.map((request) => reasonOf(here.signal(request))))).toEqual([
      "ROOM_NOT_FOUND",
      "INVALID_FIELD",
      "NOT_A_MEMBER",
      "NOT_A_MEMBER",
      "FORBIDDEN",
      "BODY_TOO_LARGE",
    ]);
    const body = Buffer.from(range(1, 4096));
    await Promise.all([1, 2].map(() => here.signal({ room, sender, body })));
    await there.closeRoom({ room });
    expect(await reasonOf(here.signal(signal(room, "")))).toBe("ROOM_CLOSED");
    await expect
      .poll(() => reader.frames.flatMap(({ signals }) => signals))
      .toEqual([1, 2].map(() => ({ sender, body })));
  });

  test("an inbox gets the signals from its member's join to its leave, and none of a namesake's", async () => {
    const { here, there } = shared;
    const [room, member] = ["door", "dee"];
    await here.openRoom({ room });
    const inbox = await follow(there.subscribeInbox({ member })).caughtUp();
    const expected = [];
    for (const n of range(1, 10)) {
      await here.signal(signal(room, `out ${n}`));
      await here.joinRoom({ room, member });
      await here.signal(signal(room, `in ${n}`));
      expected.push(`in ${n}`);
      await expect
        .poll(() => events(inbox).filter((one) => one !== "lost"), { interval: 2 })
        .toEqual(expected);
      if (n % 2) await here.leaveRoom({ room, member });
      else await here.destroyRoom({ room }).then(() => here.openRoom({ room }));
    }
  });

  test("a reader that was slow gets nothing from while it was out of the room", async () => {
    const { here, there } = shared;
    const member = "eve";
    for (const room of ["filler", "club"]) await here.openRoom({ room, members: [member] });
    const inbox = await stalled(there.subscribeInbox({ member }), here, "filler");
    await here.leaveRoom({ room: "club", member });
    await here.signal(signal("club", "secret"));
    await here.joinRoom({ room: "club", member, fromNow: true });
    await here.signal(signal("club", "welcome"));
    inbox.resume();
    await expect.poll(() => events(inbox)).toContain("welcome");
    expect(events(inbox)).not.toContain("secret");
  });

  test("others who come and go cost a member no signal, and its own absence only those from before its return", async () => {
    const { here, there } = shared;
    const room = "busy";
    for (const name of ["ballast", room]) await here.openRoom({ room: name, members: ["stays", "goes"] });
    const quick = await follow(there.subscribeInbox({ member: "stays" })).caughtUp();
    const inboxes = await Promise.all(
      ["stays", "goes"].map((member) => stalled(there.subscribeInbox({ member }), here, "ballast")),
    );
    await here.leaveRoom({ room, member: "goes" });
    await here.signal(signal(room, "away"));
    await here.joinRoom({ room, member: "goes" });
    await here.signal(signal(room, "back"));
    await here.joinRoom({ room, member: "other" });
    await here.leaveRoom({ room, member: "other" });
    const heard = (inbox) => events(inbox).filter((one) => typeof one === "string" && one !== "lost");
    await expect.poll(() => heard(quick)).toEqual(["away", "back"]);
    for (const inbox of inboxes) inbox.resume();
    await expect.poll(() => inboxes.map(heard)).toEqual([["away", "back"], ["back"]]);
  });

  test("a slow reader loses signals and is told, and holds up neither others nor its messages", async () => {
    const { here, there } = shared;
    const room = "flood";
    await here.openRoom({ room });
    const slow = await stalled(there.subscribe({ room, member: "slow" }), here, room);
    const quick = await follow(here.subscribe({ room, member: "quick", afterSeq: 40 })).caughtUp();
    const bodies = range(1, 40).map((n) => `${n}`);
    for (const body of bodies) await here.signal(signal(room, body.padEnd(4096)));
    await here.append(message(room, "last"));
    await expect.poll(() => events(quick)).toEqual([...bodies, 41]);

    slow.resume();
    await expect.poll(() => slow.seqs()).toEqual(range(1, 41));
    const afterLoss = events(slow).slice(events(slow).indexOf("lost") + 1);
    const kept = afterLoss.filter((one) => typeof one === "string");
    expect(kept.length).toBeLessThan(16);
    expect(afterLoss.slice(-kept.length - 1)).toEqual([...bodies.slice(-kept.length), 41]);
  });
});

test("the signals that wait for all readers are bounded too", async ({ scope }) => {
  const { chat, connect } = await startChat(scope, "embedded", { signal_memory_bytes_max: 64 * 1024 });
  for (const room of ["slow", "quick"]) await chat.openRoom({ room });
  const slow = await stalled(connect().subscribe({ room: "slow", member: "ann" }), chat, "slow");
  const quick = await follow(chat.subscribe({ room: "quick", member: "bob" })).caughtUp();
  const bodies = range(1, 30).map((n) => `${n}`);
  for (const body of bodies)
    for (const room of ["slow", "quick"]) await chat.signal(signal(room, body.padEnd(4096)));
  slow.resume();
  await expect.poll(() => events(slow)).toContain("lost");
  await expect.poll(() => events(quick)).toEqual(bodies);
});

test("subscribers are told when the listening connection breaks, and signals then go on", async ({
  scope,
}) => {
  const { chat, database } = await startChat(scope, "postgres", PATIENT);
  const room = "lobby";
  await chat.openRoom({ room, members: ["bob"] });
  const streams = [chat.subscribe({ room, member: "bob" }), chat.subscribeInbox({ member: "bob" })];
  const readers = await Promise.all(streams.map((stream) => follow(stream).caughtUp()));
  await database.query(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'postroom signals'",
  );
  for (const reader of readers) await expect.poll(() => events(reader)).toContain("lost");
  await chat.signal(signal(room, "back"));
  for (const reader of readers) await expect.poll(() => events(reader).at(-1)).toBe("back");
});

test("signals follow a promotion, and wait for no standby", async ({ scope }) => {
  const cluster = await startPostgresCluster(scope, { standbys: 1 });
  const [standby] = cluster.standbys;
  const start = async () => (await startReplica(scope, cluster.url, PATIENT)).chat;
  const [here, there] = await Promise.all([start(), start()]);
  const room = "lobby";
  await here.openRoom({ room });
  await cluster.primary.kill();
  // The new primary has no standby to confirm its commits.
  await cluster.promote(standby);
  await until("a signal is sent", () => there.signal(signal(room, "early")));
  await until("a signal is sent", () => here.signal(signal(room, "early")));
  const reader = await follow(there.subscribe({ room, member: "bob" })).caughtUp();
  await here.signal(signal(room, "promoted"));
  await expect.poll(() => events(reader)).toContain("promoted");
});
