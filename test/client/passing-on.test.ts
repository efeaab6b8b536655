import { expect } from "vitest";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { all, boardClient, bodies, say, startWithRoom } from "./support.js";

test("what a chat method gives can be passed to the method that takes such a thing", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  for (const body of ["one", "two"]) await chat.append(say(body));

  await chat.importRoom({ room: "copy", chunks: chat.exportRoom({ room: "r" }) });
  expect(await all(chat.history({ room: "copy" }))).toEqual(await all(chat.history({ room: "r" })));
  const file = Buffer.concat((await all(chat.exportRoom({ room: "r" }))).map(({ chunk }) => chunk));
  expect(await chat.importRoom({ room: "whole", chunks: file })).toMatchObject({ headSeq: 2 });

  const cursor = await chat.joinRoom({ room: "r", member: "bob" });
  expect(await chat.ack({ ...cursor, readSeq: 1 })).toMatchObject({ cursor: { readSeq: 1 } });
  expect(await chat.leaveRoom(cursor)).toMatchObject({ readSeq: 1 });
  expect(await chat.joinRoom({ ...cursor, room: "copy" })).toMatchObject({ room: "copy", member: "bob" });

  const { value: event } = await chat.subscribe({ room: "r", member: "cy", afterSeq: 1 }).next();
  await chat.append({ ...event, room: "copy" });
  expect(await chat.deleteMessage(event)).toEqual({ alreadyDeleted: false });
  const [kept, deleted] = await all(chat.history({ room: "r" }));
  await chat.append({ ...kept, room: "copy" });
  await expect(chat.append({ ...deleted, room: "copy" })).rejects.toThrow(/has been deleted/);
  expect(await bodies(chat, "copy")).toEqual(["one", "two", "two", "one"]);
  await expect(chat.append(say("three", { seq: 3 }))).rejects.toThrow(/has no "seq"/);
});

test("what a board method gives can be passed to the method that takes such a thing", async ({ scope }) => {
  const board = boardClient(scope, { address: (await startService(scope, "board")).address });
  await board.register({ paneId: "p", persona: "builder" });
  await board.startThread({ paneId: "p", text: "root" });
  const [[entry], [thread]] = [await board.getRoster(), await all(board.listThreads())];

  await board.register({ ...entry, session: "copy" });
  await board.post({ ...thread.root, session: "copy" });

  expect(await board.getRoster({ session: "copy" })).toMatchObject([{ paneId: "p", persona: "builder" }]);
  expect(await board.getThread({ ...thread, session: "copy" })).toMatchObject({ root: { text: "root" } });
});
