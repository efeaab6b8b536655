import { describe, expect } from "vitest";
import { follow, message } from "../chat/support.js";
import { managerOf } from "../cluster/support.js";
import { FIRST_SHARD, LOG_STREAM, PAGE_STREAM } from "../support/first-shard.js";
import { startNats } from "../support/nats-server.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { serving } from "./support.js";

const DAMAGED = "middle";
/** One comes before the damaged room by name, and one after it. */
const SOUND = ["first", "third"];
const CORRUPT = { reason: "STORE_CORRUPT", detail: expect.stringContaining(DAMAGED) };

/** A replica that has started since one message was deleted from the broker. `lost` names its place. */
async function startDamaged(scope, lost) {
  const broker = await startNats(scope, { sync: false });
  const { streams } = await managerOf(broker);
  const chat = await serving(scope, "chat-store", broker.url);
  for (const room of [DAMAGED, ...SOUND]) {
    await chat.client.openRoom({ room });
    await chat.client.joinRoom({ room, member: "bob" });
  }
  // Too large for a record: it is written as packs, and then one index page.
  await chat.client.append(message(DAMAGED, Buffer.alloc(600_000)));
  const pages = (await streams.info(PAGE_STREAM)).state;
  await chat.write(1, "recent", DAMAGED);
  const recent = await streams.getMessage(LOG_STREAM, { last_by_subj: FIRST_SHARD.room(DAMAGED) });
  await chat.write(2, "newest", DAMAGED);
  for (const room of SOUND) for (const n of [1, 2]) await chat.write(n, `${n}`, room);

  const places = {
    "an index page": [PAGE_STREAM, pages.last_seq],
    "a pack of messages": [PAGE_STREAM, pages.first_seq],
    "a recent record": [LOG_STREAM, recent.seq],
  };
  await streams.deleteMessage(...places[lost]);
  await chat.service.restart();
  await chat.healthIs("SERVING");
  return chat;
}

describe.for(["an index page", "a pack of messages", "a recent record"])("when %s is gone", (lost) => {
  test("its room reads as corrupt, and the other rooms work", async ({ scope }) => {
    const chat = await startDamaged(scope, lost);
    const { client } = chat;
    const room = DAMAGED;

    await expect(client.fetch({ room })).rejects.toMatchObject(CORRUPT);
    expect(await record(client.exportRoom({ room })).ended).toMatchObject(CORRUPT);
    expect(await record(client.subscribe({ room, member: "ann" })).ended).toMatchObject(CORRUPT);

    expect(await client.health()).toBe("SERVING");
    for (const other of SOUND) {
      await chat.write(3, "3", other);
      expect(await chat.texts(other)).toEqual(["1", "2", "3"]);
      expect(await client.auditRoom({ room: other })).toEqual({ ok: true, problems: [] });
    }
  });

  test("the audit answers with the problem", async ({ scope }) => {
    const { client } = await startDamaged(scope, lost);

    const { ok, problems } = await client.auditRoom({ room: DAMAGED });

    expect(ok).toBe(false);
    expect(problems.join()).toMatch(/page|record/);
  });

  test("an inbox delivers its other rooms before it reports the damage", async ({ scope }) => {
    const { client } = await startDamaged(scope, lost);

    const inbox = follow(client.subscribeInbox({ member: "bob" }));

    expect(await inbox.ended).toMatchObject(CORRUPT);
    for (const room of SOUND) await expect.poll(() => inbox.seqs(room)).toEqual([1, 2]);
  });
});
