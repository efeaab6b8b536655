import * as commands from "@postroom/chat-store/write/commands";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { bodiesOf, destroyRoom, JOB, onEveryBackEnd, text } from "./support.js";

const append = (...args) => new commands.AppendCommand(text(...args));
const appendAll = (writer, room, bodies) => Promise.all(bodies.map((body) => writer.run(room, append(body))));
const numbered = (prefix, count) => range(0, count - 1).map((at) => `${prefix}${at}`);

onEveryBackEnd((open) => {
  test("a room that is opened again goes on from the old head", async ({ scope }) => {
    const first = await open(scope);
    await first.writer.run("r", commands.open(["bob"]));
    await appendAll(first.writer, "r", numbered("old", 200));
    await destroyRoom(first.storage, "r");
    expect((await first.storage.room("r")).state).toMatchObject({ destroyed: true, headSeq: 200 });

    const second = await first.reopen();
    expect(await second.writer.run("r", commands.open())).toMatchObject({
      openedSeq: 200,
      firstSeq: 201,
      bodyBytes: 0,
      trimmedBytes: 0,
      membersOnly: false,
      memberCount: 0,
    });
    expect(await (await second.storage.room("r")).lastMessageSeq()).toBe(0);
    await appendAll(second.writer, "r", numbered("new", 300));
    await second.writer.run("r", commands.deleteMessage(500));
    await second.storage.compactor.reclaim(JOB, true);

    const room = await (await second.reopen()).storage.room("r");
    expect(await bodiesOf(room, 201, 202)).toEqual(["new0", "new1"]);
    expect([
      await room.badge("bob", 0, 1000),
      await room.countDeletedAfter(0),
      await room.lastMessageSeq(),
    ]).toEqual([299, 1, 499]);
  });
});
