import { once } from "node:events";
import { describe, expect } from "vitest";
import { useStore } from "../chat/shared-store.js";
import { BACK_ENDS, startChat } from "../chat/support.js";
import { spawnPostroom } from "../cli/support.js";
import { brief, chatClient, follow } from "../client/support.js";
import { PATIENT, startReplica } from "../cluster/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { appendToEach, groupNamed, messagesOf, openRooms, own, startWorker } from "./support.js";

/** No lease runs out by itself, however loaded the machine is. */
const LONG_LEASE = { group_lease_ms: 120_000 };
const SHORT_LEASE = { group_lease_ms: 1200 };

/** A loop of the typed client, with the messages that it has had. */
function startLoop(scope, { address }, request) {
  const chat = chatClient(scope, { address });
  const { seen } = follow(chat.consume(request));
  return {
    chat,
    caughtUp: () => expect.poll(() => brief(seen)).toContain("caught_up"),
    messages: () => seen.filter(({ type }) => type === "message").map(({ room, seq }) => `${room} ${seq}`),
  };
}

const hasHad = (loop, messages) => expect.poll(loop.messages).toEqual(expect.arrayContaining(messages));

describe.each(BACK_ENDS)("with no failure on the %s store", (store) => {
  const shared = useStore(store, LONG_LEASE);

  test("workers on any replicas share the rooms, and each room has one of them", async () => {
    const { here, there } = shared;
    const workers = [];
    for (const chat of [here, there, here])
      workers.push(await startWorker(chat, own("share"), { commits: true }).caughtUp());
    const rooms = await openRooms(here, "share-", 90);
    for (const chat of [here, there]) await appendToEach(chat, rooms);

    const events = () => workers.flatMap((worker) => worker.events()).sort();
    await expect.poll(events).toEqual(messagesOf(rooms, 1, 2).sort());
    const shares = workers.map((worker) => worker.rooms().size);
    expect(shares[0] + shares[1] + shares[2]).toBe(rooms.length);
    expect(Math.min(...shares)).toBeGreaterThan(15);
    expect(await groupNamed(there, "share")).toMatchObject({ workers: 3 });
  });

  test("a room stays with its worker until that has committed what it was sent", async () => {
    const { here, there } = shared;
    const rooms = await openRooms(here, "hold-", 20);
    await appendToEach(here, rooms);
    const first = await startWorker(here, own("hold")).caughtUp();
    const second = startWorker(there, own("hold"));
    await expect.poll(() => groupNamed(here, "hold")).toMatchObject({ workers: 2 });
    expect(second.frames).toEqual([]);
    await first.commit();
    await second.caughtUp();
    expect(second.events()).toEqual([]);
  });

  test("loops that join and leave amid appends repeat nothing and keep each room's order", async ({
    scope,
  }) => {
    const { here } = shared;
    const rooms = await openRooms(here, "churn-", 30);
    const seqs = new Map(rooms.map((room) => [room, []]));
    const join = async (address) => {
      const chat = chatClient(scope, { address });
      const joined = new EventTarget();
      void (async () => {
        for await (const { type, room, seq } of chat.consume(own("churn")))
          if (type === "message") seqs.get(room).push(seq);
          else joined.dispatchEvent(new Event(type));
      })();
      await once(joined, "caught_up");
      return chat;
    };
    let [rounds, churning] = [0, true];
    const appending = (async () => {
      for (; churning; rounds++) await appendToEach(here, rooms);
    })();
    const loops = [];
    for (const n of range(1, 5)) {
      loops.push(await join(shared.addresses[n % 2]));
      if (n > 2) await loops.shift().close();
    }
    churning = false;
    await appending;
    await expect.poll(() => [...seqs.values()]).toEqual(rooms.map(() => range(1, rounds)));
  });
});

describe.each(BACK_ENDS)("after a failure on the %s store", (store) => {
  const shared = useStore(store, { ...SHORT_LEASE, commit_wait_ms: 3000 });

  test.for(["SIGKILL", "SIGSTOP"])(
    "the rooms of a worker that gets %s move to another",
    async (signal, { scope }) => {
      const { here, addresses } = shared;
      const { group, prefix } = own(signal);
      const rooms = await openRooms(here, prefix, 20);
      const words = ["chat", "consume", group, "--prefix", prefix, "--follow", "--address", addresses[0]];
      await appendToEach(here, rooms);
      const victim = spawnPostroom(scope, words);
      await expect.poll(() => groupNamed(here, group)).toMatchObject({ workers: 1, lag: 0 });
      const survivor = startLoop(scope, { address: addresses[1] }, { group, prefix });
      await survivor.caughtUp();

      victim.signal(signal);
      await expect.poll(() => groupNamed(here, group)).toMatchObject({ workers: 1 });
      await appendToEach(here, rooms);
      await hasHad(survivor, messagesOf(rooms, 2));
      expect(survivor.messages().filter((message) => message.endsWith(" 1"))).toEqual([]);
    },
  );

  test("a worker that answers pings but never commits loses its rooms, and what it held comes again", async ({
    scope,
  }) => {
    const { here, addresses } = shared;
    const rooms = await openRooms(here, "stuck-", 20);
    await appendToEach(here, rooms);
    const stuck = await startWorker(here, own("stuck")).caughtUp();
    const survivor = startLoop(scope, { address: addresses[1] }, own("stuck"));
    expect(await stuck.ended).toMatchObject({
      reason: "STORE_UNAVAILABLE",
      metadata: { row: "commit_wait_ms" },
    });
    await hasHad(survivor, messagesOf(rooms, 1));
  });
});

test("the rooms of a replica that freezes or dies move to another", async ({ scope }) => {
  const rows = { ...PATIENT, ...SHORT_LEASE };
  const { database, service, chat } = await startChat(scope, "postgres", rows);
  const victim = await startReplica(scope, database.url, rows);
  const rooms = await openRooms(chat, "r-", 20);
  const survivor = startLoop(scope, service, own("r"));
  await survivor.caughtUp();

  const frozen = await startWorker(victim.chat, own("r")).caughtUp();
  victim.child.signal("SIGSTOP");
  await appendToEach(chat, rooms);
  await hasHad(survivor, messagesOf(rooms, 1));
  victim.child.signal("SIGCONT");
  frozen.cancel();

  await startWorker(victim.chat, own("r")).caughtUp();
  await victim.child.kill();
  await appendToEach(chat, rooms);
  await hasHad(survivor, messagesOf(rooms, 2));
});
