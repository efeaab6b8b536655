import { expect } from "vitest";
import { bodiesOf, exportText, follow, keyed } from "../chat/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { test } from "../support/test.js";
import { createReplica, healthIs, IMPATIENT, startReplica, until } from "./support.js";

const room = "lobby";
const UNAVAILABLE = 14;
const REFUSED = { reason: "STORE_UNAVAILABLE" };

async function startWithMessage(scope) {
  const database = await startPostgres(scope);
  const replica = await startReplica(scope, database.url, IMPATIENT);
  await replica.chat.openRoom({ room });
  await replica.chat.append(keyed(room, "before"));
  return { database, replica, chat: replica.chat };
}

async function expectRecovery(replica) {
  const { chat } = replica;
  await healthIs(replica, "SERVING");
  expect(await until("a retry lands", () => chat.append(keyed(room, "during")))).toMatchObject({ seq: 2 });
  expect(await until("the room is read", () => bodiesOf(chat, room))).toEqual(["before", "during"]);
}

test.for([
  ["away", "kill", "start"],
  ["frozen", "freeze", "thaw"],
])(
  "while the database is %s, calls fail before their deadline and health says so, until it is back",
  async ([, begin, end], { scope }) => {
    const { database, replica, chat } = await startWithMessage(scope);
    const subscriber = await follow(chat.subscribe({ room, member: "bob" })).caughtUp();

    await database[begin]();
    const options = { deadline: Date.now() + 60_000 };
    const calls = [
      chat.append(keyed(room, "during"), options),
      chat.ack({ room, member: "bob", readSeq: 1 }, options),
      chat.fetch({ room }, options),
      chat.listRooms({}, options),
    ];
    for (const { reason } of await Promise.allSettled(calls))
      expect(reason).toMatchObject({ code: UNAVAILABLE });
    await expect.poll(() => Promise.race([subscriber.ended, "open"])).toMatchObject(REFUSED);
    await healthIs(replica, "NOT_SERVING");
    await expect(chat.append(keyed(room, "refused"))).rejects.toMatchObject(REFUSED);

    await database[end]();
    await expectRecovery(replica);
  },
);

test("a read-only database is named in refusals, and takes writes again when it is writable", async ({
  scope,
}) => {
  const { database, replica, chat } = await startWithMessage(scope);
  const setReadOnly = async (value) => {
    database.reload({ default_transaction_read_only: value });
    await until(
      "the server has reloaded",
      async () => (await database.query("show transaction_read_only"))[0].transaction_read_only === value,
    );
  };

  await setReadOnly("on");
  await expect(chat.append(keyed(room, "refused"))).rejects.toMatchObject({
    ...REFUSED,
    detail: expect.stringMatching(/read-only/),
  });
  await healthIs(replica, "NOT_SERVING");

  await setReadOnly("off");
  await expectRecovery(replica);
});

test("a full database refuses writes by name, and rooms can still be read and exported", async ({
  scope,
}) => {
  const { database, replica, chat } = await startWithMessage(scope);
  const exported = await exportText(chat, room);
  await database.query(`
    create function public.fail() returns trigger language plpgsql as
      'begin raise disk_full using message = ''could not extend file: No space left on device''; end';
    create trigger no_space before insert on postroom.messages for each row execute function public.fail()`);
  const late = await createReplica(scope, database.url, IMPATIENT);
  await late.start();

  for (const { chat } of [replica, late]) {
    await expect(chat.append(keyed(room, "refused"))).rejects.toMatchObject({
      ...REFUSED,
      detail: expect.stringMatching(/space|full/),
    });
    expect((await chat.getRoom({ room })).room.headSeq).toBe(1);
    expect(await bodiesOf(chat, room)).toEqual(["before"]);
    expect((await chat.listRooms()).rooms).toMatchObject([{ name: room }]);
    expect(await exportText(chat, room)).toBe(exported);
  }

  await database.query("drop trigger no_space on postroom.messages");
  for (const each of [replica, late]) await expectRecovery(each);
});
