import { ChatStoreService } from "@postroom/contracts/chat";
import { describe, expect } from "vitest";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { BACK_ENDS, fetchAll, message, startChat } from "./support.js";

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("fifty racing writers leave no gap, though a crash hides the outcome of their last appends", async ({
    scope,
  }) => {
    const { service, chat } = await startChat(scope, store, { journal_bytes_max: 5000 });
    await chat.openRoom({ room: "r" });
    const answered = new Map();
    let unknown = 0;
    const writers = range(1, 50).map(async (writer) => {
      for (const key of range(1, 20).map((n) => `${writer}/${n}`)) {
        while (!answered.has(key)) {
          await chat.append(message("r", key, { idempotencyKey: key })).then(
            ({ seq }) => answered.set(key, seq),
            () => unknown++,
          );
        }
      }
    });
    await expect.poll(() => answered.size, { interval: 1 }).toBeGreaterThan(100);
    await service.restart("SIGKILL");
    await Promise.all(writers);

    expect(unknown).toBeGreaterThan(0);
    const stored = await fetchAll(chat, "r");
    expect(stored.map(({ seq }) => seq)).toEqual(range(1, 1000));
    expect(new Map(stored.map(({ body, seq }) => [`${body}`, seq]))).toEqual(answered);
    expect(await chat.append(message("r", "still writable"))).toMatchObject({ seq: 1001 });
  });

  test("every acknowledged message, cursor and tombstone outlives SIGKILL under load", async ({ scope }) => {
    const { service, chat } = await startChat(scope, store, { journal_bytes_max: 20_000 });
    const rooms = range(1, 8).map((n) => ({ room: `r${n}`, bodies: new Map(), readSeq: 0, deleted: [] }));
    for (const { room } of rooms) await chat.openRoom({ room });
    let acknowledged = 0;
    let running = true;
    const load = rooms.map(async (known) => {
      const { room } = known;
      const round = async () => {
        const body = `${room} ${acknowledged++} `.repeat(40);
        const { seq } = await chat.append(message(room, body));
        known.bodies.set(seq, body);
        known.readSeq = (await chat.ack({ room, member: "bob", readSeq: seq })).cursor.readSeq;
        if (seq % 5 > 0) return;
        known.bodies.delete(seq);
        await chat.deleteMessage({ room, seq });
        known.deleted.push(seq);
      };
      while (running) await round().catch(() => {});
    });
    for (const crash of range(1, 3)) {
      await expect.poll(() => acknowledged, { interval: 1 }).toBeGreaterThan(acknowledged + 100 + crash * 17);
      await service.restart("SIGKILL");
    }
    running = false;
    await Promise.all(load);

    for (const { room, bodies, readSeq, deleted } of rooms) {
      const stored = await fetchAll(chat, room);
      for (const [seq, body] of bodies) expect(`${stored[seq - 1].body}`).toBe(body);
      for (const seq of deleted) expect(stored[seq - 1].deleted).toBe(true);
      expect((await chat.ack({ room, member: "bob" })).cursor.readSeq).toBeGreaterThanOrEqual(readSeq);
      expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    }
  });

  test("an import that is cut off leaves no room, even if what came would pass for a whole file", async ({
    scope,
  }) => {
    const { service, chat } = await startChat(scope, store, { commit_bytes_max: 1000 });
    const rows = range(1, 200).map((seq) => `q:${seq - 1}\tm|${seq}|1|1|a|${"ab".repeat(100)}\n`);
    const chunk = Buffer.from(`${rows.join("")}q:n\t200\nmeta:bytes\t20000\n`);
    const interruptions = [
      (stream) => stream.cancel(),
      (_, link) => link.cut(),
      () => service.restart("SIGKILL"),
    ];
    for (const interrupt of interruptions) {
      const link = await startProxy(scope, Number(service.address.split(":")[1]));
      const stream = stockClient(scope, ChatStoreService, link.address).importRoom();
      const failed = expect(stream.response).rejects.toBeDefined();
      await new Promise((sent) => stream.write({ room: "r", chunk }, sent));
      await expect.poll(() => service.metric("postroom_open_streams")).toBe(1);
      await interrupt(stream, link);
      await failed;
      await expect.poll(() => service.metric("postroom_open_streams")).toBe(0);
      await expect(chat.getRoom({ room: "r" })).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
    }
    expect(await chat.openRoom({ room: "r" })).toMatchObject({ room: { headSeq: 0 } });

    // Many at once, on one connection.
    const streams = range(1, 16).map(() => chat.importRoom());
    const failures = streams.map((stream) => expect(stream.response).rejects.toBeDefined());
    const send = (stream, n) => new Promise((sent) => stream.write({ room: `many ${n}`, chunk }, sent));
    await Promise.all(streams.map(send));
    await expect.poll(() => service.metric("postroom_open_streams")).toBe(16);
    for (const stream of streams) stream.cancel();
    await Promise.all(failures);
    await expect.poll(() => service.metric("postroom_open_streams")).toBe(0);
    expect((await chat.listRooms({ prefix: "many" })).rooms).toEqual([]);
  });
});
