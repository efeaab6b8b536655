import { transact } from "@postroom/chat-store/storage/embedded/database";
import { openStoreFolder } from "@postroom/store/store-folder";
import { expect } from "vitest";
import { startBoard, textsOf } from "../board/support.js";
import { bodiesOf, exportText, filledRoom, importText, keyed, startChat } from "../chat/support.js";
import { compact } from "../compact/support.js";
import { test } from "../support/test.js";
import { withFault } from "./faults.js";

const EMBEDDED = "@postroom/chat-store/storage/embedded";
const HUB = "@postroom/chat-store/delivery/hub Hub.roomChanged";
const throwingOnce = (method) => withFault("throw-once", { FAULTY_METHOD: method });

async function arm({ child }) {
  child.signal("SIGUSR2");
  await child.printed(/armed/);
}

/** The call is cut off, since a refusal would say that nothing was written. */
async function expectHalt({ child }, call) {
  const outcome = await call.catch((error) => error);
  expect(outcome).toMatchObject({ code: expect.any(Number) });
  expect(outcome.reason).toBeUndefined();
  expect(await child.exited).not.toBe(0);
  expect(child.stderr).toMatch(/stopping at once.*a made-up fault/);
}

test.for([
  ["applied", `${EMBEDDED}/layout/stored-room StoredRoom.apply`],
  ["half applied", `${EMBEDDED}/layout/row-log RowLog.add`],
  ["announced", HUB],
])(
  "a flushed commit that cannot be %s stops the process, and the restart has it",
  async ([, method], { scope }) => {
    const { service, chat } = await startChat(scope, "embedded", {}, throwingOnce(method));
    await filledRoom(chat, "r", 1);
    await arm(service);
    await expectHalt(service, chat.append(keyed("r", "2")));

    await service.start();
    expect(await chat.append(keyed("r", "3"))).toMatchObject({ seq: 3 });
    expect(await chat.append(keyed("r", "2"))).toMatchObject({ seq: 2, duplicate: true });
    await service.restart("SIGKILL");
    expect(await bodiesOf(chat, "r")).toEqual(["1", "2", "3"]);
  },
);

test("so does a stored import that cannot be announced", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", {}, throwingOnce(HUB));
  await filledRoom(chat, "r", 2);
  const text = await exportText(chat, "r");
  await arm(service);
  await expectHalt(service, importText(chat, "copy", text));
  await service.start();
  expect(await bodiesOf(chat, "copy")).toEqual(["1", "2"]);
});

test("so does a stored checkpoint that memory cannot follow", async ({ scope }) => {
  const fault = throwingOnce(`${EMBEDDED}/inboxes Inboxes.saved`);
  const { service, chat } = await startChat(scope, "embedded", { allow_erase: true }, fault);
  await filledRoom(chat, "r", 2);
  await chat.joinRoom({ room: "r", member: "bob" });
  await arm(service);
  await expectHalt(service, compact(chat));
  await service.start();
  expect(await bodiesOf(chat, "r")).toEqual(["1", "2"]);
});

test("so does a compaction whose swap of the files cannot be flushed", async ({ scope }) => {
  const fault = withFault("unflushed-swap");
  const { service, chat } = await startChat(scope, "embedded", { allow_erase: true }, fault);
  await filledRoom(chat, "r", 2);
  await expectHalt(service, compact(chat));
  await service.start();
  expect(await bodiesOf(chat, "r")).toEqual(["1", "2"]);
});

test("so does a stored post that the board cannot show", async ({ scope }) => {
  const board = await startBoard(scope, {}, throwingOnce("@postroom/board/model/board Board.apply"));
  await board.post({ text: "first" });
  await arm(board.service);
  await expectHalt(board.service, board.post({ text: "second" }));
  await board.service.start();
  expect(textsOf(await board.posts())).toEqual(["first", "second"]);
});

test.for([
  ["throws", () => JSON.parse("")],
  ["has a key that LMDB refuses", (batch) => batch.put("k".repeat(5000), Buffer.of(1))],
])("a transaction that %s half way stores nothing", async ([, fail], { scope }) => {
  const { db, close } = await openStoreFolder(scope.tempDir(), { name: "made-up", version: 1 });
  scope.defer(close);
  const halfDone = transact(db, (batch) => {
    batch.put("first", Buffer.of(1));
    fail(batch);
  });
  await expect(halfDone).rejects.toThrow();
  await transact(db, (batch) => batch.put("later", Buffer.of(1)));
  expect(["first", "later"].map((key) => db.doesExist(Buffer.from(key)))).toEqual([false, true]);
});
