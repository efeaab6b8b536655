import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { expect } from "vitest";
import { BACK_ENDS, eraseMember, fetchAll } from "../chat/support.js";
import { Random } from "../cluster/fault/random.js";
import { healthIs } from "../cluster/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { compact, expectRepeats, expectSound, plant, SECRET, secretsIn, startStore } from "./support.js";

const SEED = Number(process.env.SEED ?? 1);
const COUNT = 200;

test.for(BACK_ENDS)(
  "on the %s store, an EraseMember that is killed again and again leaves no trace, in edits and badges either",
  async (backEnd, { scope }) => {
    const store = await startStore(scope, backEnd, { erase_resume_ms: 100 });
    const { chat, service } = store;
    const member = `${SECRET}Member`;
    const rooms = range(1, 4).map((n) => `room ${n}`);
    const appends = await Promise.all(
      rooms.map((room) => plant(chat, room, COUNT, (seq) => seq % 2 === 0, member)),
    );
    for (const [at, room] of rooms.entries()) {
      await chat.append({ ...appends[at][1], replacesSeq: 2, idempotencyKey: `${SECRET}Edit` });
      for (const name of [member, "bob"]) await chat.joinRoom({ room, member: name });
      await chat.ack({ room, member, readSeq: 5, device: `${SECRET}Phone` });
    }
    await chat.leaveRoom({ room: rooms[0], member });
    const expectBobToSee = async (badge, seq) =>
      expect((await chat.listConversations({ member: "bob" })).conversations).toMatchObject(
        rooms.map(() => ({ cursor: { badge }, lastMessage: { seq } })),
      );
    await expectBobToSee(COUNT, COUNT);
    const left = () => eraseMember(chat, { member, dryRun: true });
    expect(await left()).toMatchObject({ erasedCount: rooms.length * (COUNT / 2 + 1) });

    await once(chat.eraseMember({ member }), "data");
    const random = new Random(SEED, "kills");
    for (const spanMs of [10, 100]) {
      await delay(random.below(spanMs));
      await service.restart();
      await healthIs({ chat }, "SERVING");
    }
    await expect.poll(left).toMatchObject({ changedRooms: 0 });
    // The rooms are done without a second call. This one waits for the devices and the stored job to go.
    await eraseMember(chat, { member });
    await compact(chat);

    expect(await secretsIn(store)).toEqual([]);
    await expectBobToSee(COUNT / 2, COUNT - 1);
    const messages = await fetchAll(chat, rooms[0]);
    expect([messages[1], messages[COUNT]]).toMatchObject([
      { deleted: true, sender: "", editedSeq: 0 },
      { deleted: true, sender: "", replacesSeq: 2 },
    ]);
    await expectRepeats(chat, appends);
    await expectSound(chat, rooms);
  },
);
