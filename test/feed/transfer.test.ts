import { expect } from "vitest";
import { exportText, filledRoom, importText, message, startChat } from "../chat/support.js";
import { all, chatClient } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, messagesOf, openRooms } from "./support.js";

const GROUP = { group: "g", prefix: "r-" };

async function startStore(scope, store) {
  const { chat, service } = await startChat(scope, store, { ...PATIENT, allow_erase: true });
  return { chat, client: chatClient(scope, { address: service.address }) };
}

async function copyRooms(from, to) {
  for await (const { name } of from.client.listRooms())
    await importText(to.chat, name, await exportText(from.chat, name));
}

test("a group goes from embedded to PostgreSQL and back, and is then sent just what it was owed", async ({
  scope,
}) => {
  const [source, cluster, back] = await Promise.all(
    ["embedded", "postgres", "embedded"].map((store) => startStore(scope, store)),
  );
  const { chat } = source;
  for (const name of ["anew", "behind", "deleted", "destroyed", "done", "reborn", "trimmed"])
    await filledRoom(chat, `r-${name}`, 3);
  await chat.deleteMessage({ room: "r-done", seq: 3 });
  await chat.trimRoom({ room: "r-done", throughSeq: 1 });
  await chat.destroyRoom({ room: "r-reborn" });
  await filledRoom(chat, "r-reborn", 2);
  await drain(chat, GROUP);

  await chat.destroyRoom({ room: "r-anew" });
  await filledRoom(chat, "r-anew", 1);
  await chat.append(message("r-behind", "4"));
  await chat.eraseMessages({ room: "r-deleted", seqs: [2] });
  await chat.destroyRoom({ room: "r-destroyed" });
  await filledRoom(chat, "r-new", 1);
  await chat.trimRoom({ room: "r-trimmed", throughSeq: 2 });

  for (const [from, to] of [
    [source, cluster],
    [cluster, back],
  ]) {
    const pieces = await all(from.client.exportGroup({ group: "g" }));
    await copyRooms(from, to);
    await to.client.importGroup({ group: "g", pieces });
  }
  for (const store of [source, cluster, back]) {
    expect(await groupNamed(store.chat, "g")).toMatchObject({ prefix: "r-", lag: 3 });
    expect(await drain(store.chat, GROUP)).toEqual([
      "r-anew destroyed",
      "r-anew 4",
      "r-behind 4",
      "r-deleted deleted 2",
      "r-destroyed destroyed",
      "r-new 1",
      "r-trimmed trimmed 2",
    ]);
    await filledRoom(store.chat, "r-destroyed", 1);
    expect(await drain(store.chat, GROUP)).toEqual([`r-destroyed ${store === source ? 4 : 1}`]);
  }
});

test("a group of many rooms is imported whole or not at all", async ({ scope }) => {
  const { chat, client } = await startStore(scope, "postgres");
  const rooms = await openRooms(chat, `r-${"long name ".repeat(10)}`, 200);
  await appendToEach(chat, rooms);
  await drain(chat, GROUP);
  await appendToEach(chat, rooms.slice(0, 3));
  const pieces = await all(client.exportGroup({ group: "g" }));
  expect(pieces.flatMap((piece) => piece.rooms)).toHaveLength(rooms.length);

  await expect(client.importGroup({ group: "g", pieces })).rejects.toMatchObject({ reason: "GROUP_EXISTS" });
  const stray = { prefix: "r-", rooms: [{ room: "elsewhere" }] };
  await expect(client.importGroup({ group: "copy", pieces: [...pieces, stray] })).rejects.toThrow(
    /elsewhere/,
  );
  async function* cutShort() {
    yield* pieces;
    throw new Error("the file ends early");
  }
  await expect(client.importGroup({ group: "copy", pieces: cutShort() })).rejects.toThrow("ends early");
  await expect(all(client.exportGroup({ group: "copy" }))).rejects.toMatchObject({
    reason: "GROUP_NOT_FOUND",
  });

  await client.importGroup({ group: "copy", pieces: client.exportGroup({ group: "g" }) });
  expect(await drain(chat, { ...GROUP, group: "copy" })).toEqual(messagesOf(rooms.slice(0, 3), 2));
});

test("an imported group is told of a room that its store has destroyed since the export", async ({
  scope,
}) => {
  const { chat, client } = await startStore(scope, "embedded");
  await filledRoom(chat, "r-gone", 1);
  await drain(chat, GROUP);
  const pieces = await all(client.exportGroup({ group: "g" }));
  await chat.destroyRoom({ room: "r-gone" });

  await client.importGroup({ group: "copy", pieces });

  expect(await drain(chat, { ...GROUP, group: "copy" })).toEqual(["r-gone destroyed"]);
});
