import { randomBytes } from "node:crypto";
import { expect } from "vitest";
import { appendAll, message } from "../chat/support.js";
import { all } from "../client/support.js";
import { ERASING } from "../samples/chat-format-2.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { addContents, expectContents, UNFINISHED_JOB } from "./contents.js";
import { emptyStore, migrated, roomsOf, serve, whileServing, withStorage } from "./support.js";

const ROUTES = [
  ["embedded", "postgres", "embedded"],
  ["embedded", "embedded"],
  ["postgres", "postgres"],
].map((kinds) => [kinds.join(" to "), kinds]);

/** Moves a store along a route, and gives all the stores on it. */
async function moveAlong(scope, first, kinds, rows = {}) {
  const stores = [first];
  for (const kind of kinds.slice(1)) {
    stores.push(await emptyStore(scope, kind));
    await migrated(scope, stores.at(-2), { ...stores.at(-1), ...rows });
  }
  return stores;
}

test.for(ROUTES)(
  "a store moves whole from %s, and each source keeps its data",
  async ([, kinds], { scope }) => {
    const first = await emptyStore(scope, kinds[0]);
    const before = await whileServing(scope, { ...first, ...ERASING }, async (served) => {
      await addContents(served);
      return roomsOf(served);
    });
    await withStorage(scope, first, ({ records }) => records.write("erasures", [UNFINISHED_JOB], 0));

    for (const store of await moveAlong(scope, first, kinds)) {
      expect(await whileServing(scope, store, roomsOf)).toEqual(before);
      await whileServing(scope, { ...store, ...ERASING }, expectContents);
    }
  },
);

test.for(ROUTES.slice(0, 1))(
  "markers move from %s with their heads and keys, whether or not their names are hidden",
  async ([, kinds], { scope }) => {
    const first = await emptyStore(scope, kinds[0]);
    const sizes = { hidden: 3, "hidden and large": 5000, named: 3 };
    const keyed = (room) => range(1, sizes[room]).map((n) => message(room, "x", { idempotencyKey: `${n}` }));
    await whileServing(scope, { ...first, ...ERASING }, async ({ chat, client }) => {
      for (const room of Object.keys(sizes)) {
        if (room === "named") await client.compact();
        await client.openRoom({ room });
        await appendAll(chat, keyed(room));
        await client.destroyRoom({ room });
      }
    });
    await withStorage(scope, first, ({ records }) => records.write("left/bob\tnamed", { atMs: 1 }, 0));

    for (const store of (await moveAlong(scope, first, kinds)).slice(1)) {
      await withStorage(scope, store, async (storage) => {
        const named = await storage.list({ prefix: "", after: "", limit: 9, markers: "named" });
        expect(named).toMatchObject([{ name: "named" }]);
        expect(await storage.records.read("left/bob\tnamed")).toMatchObject({ value: { atMs: 1 } });
      });
      const { chat } = await serve(scope, store);
      for (const [room, size] of Object.entries(sizes)) {
        await chat.openRoom({ room });
        await expect(chat.append(keyed(room)[1])).rejects.toMatchObject({ reason: "KEY_REUSED" });
        expect(await chat.append(message(room, "new"))).toMatchObject({ seq: size + 1 });
      }
    }
  },
);

test.for(ROUTES.slice(0, 1))(
  "a large room moves from %s, whatever the targets' limits",
  async ([, kinds], { scope }) => {
    const first = await emptyStore(scope, kinds[0]);
    const room = "large";
    const keyed = range(1, 9000).map((n) =>
      message(room, randomBytes(n % 1000 ? 200 : 900_000), {
        idempotencyKey: randomBytes(9).toString("hex"),
      }),
    );
    const before = await whileServing(scope, { ...first, ...ERASING }, async (served) => {
      const { chat, client } = served;
      await client.openRoom({
        room,
        members: range(1, 5000).map((n) => `m${n}`),
        metadata: Buffer.from("Large"),
      });
      await client.openRoom({ room: "other", members: ["m1"] });
      const edit = message(room, "edit", { replacesSeq: 4600 });
      await appendAll(chat, [...keyed.slice(0, 4700), edit, ...keyed.slice(4700), edit]);
      await client.eraseMessages({ room, seqs: range(5001, 7500) });
      await client.trimRoom({ room, throughSeq: 4500 });
      return roomsOf(served);
    });

    const tight = {
      inbox_rooms_max: 1,
      room_members_max: 1,
      room_msgs_cliff: 1,
      room_bytes_cliff: 1,
      body_bytes_max: 1,
    };
    for (const store of (await moveAlong(scope, first, kinds, tight)).slice(1)) {
      const served = await serve(scope, store);
      expect(await roomsOf(served)).toEqual(before);
      const retries = await appendAll(served.chat, keyed);
      expect(retries.map(({ seq }) => seq)).toEqual(range(1, 9001).filter((seq) => seq !== 4701));
      expect(await all(served.client.listInbox({ member: "m1" }))).toHaveLength(2);
      expect((await served.client.fetch({ room, afterSeq: 4599, limit: 1 })).messages).toMatchObject([
        { editedSeq: 9002 },
      ]);
    }
  },
);
