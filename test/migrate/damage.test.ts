import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { editStore, spoilEntries } from "../chat/spoil.js";
import { filledRoom } from "../chat/support.js";
import { unpackStreams } from "../samples/chat-jetstream/unpack.js";
import { managerOf, startNats } from "../support/nats-server.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { folderStore, jetStreamStore, migrate, roomsOf, serve, whileServing } from "./support.js";

/** A stopped folder with the rooms "bad" and "good", and three members who have a device. */
async function stoppedStore(scope) {
  const from = folderStore(scope);
  const service = await whileServing(scope, from, async ({ chat, service }) => {
    for (const room of ["bad", "good"]) {
      await filledRoom(chat, room, 3);
      for (const member of ["ann", "bob", "cy"])
        await chat.ack({ room, member, device: "phone", deliveredSeq: 1 });
    }
    return service;
  });
  return { from, to: folderStore(scope), service };
}

const namesIn = async (scope, store) => (await roomsOf(await serve(scope, store))).map(({ name }) => name);

test.for([
  ["rows", "r", 1],
  ["cursors", "c"],
  ["counters", "h"],
])(
  "a room with damaged %s is named and left out, and the rest is copied",
  async ([, letter, at], { scope }) => {
    const { from, to, service } = await stoppedStore(scope);
    await spoilEntries(service, "bad", letter, at);

    const { code, stdout, stderr } = await migrate(scope, from, to);
    expect(code).toBe(1);
    expect(stderr).toContain('the damaged room "bad" is left out');
    expect(JSON.parse(stdout)).toMatchObject({ rooms: 1, problems: 1 });
    expect((await migrate(scope, from, to)).code).toBe(1);
    expect(await namesIn(scope, to)).toEqual(["good"]);
  },
);

test("a damaged record is named and left out, and the rest is copied", async ({ scope }) => {
  const { from, to, service } = await stoppedStore(scope);
  await editStore(service, (db) => db.putSync(Buffer.from("Rdevices/bob"), Buffer.from("spoiled")));

  const { code, stdout, stderr } = await migrate(scope, from, to);
  expect(code).toBe(1);
  expect(stderr).toContain('"devices/bob" fails its checksum');
  expect(JSON.parse(stdout)).toMatchObject({ rooms: 2, records: 2, problems: 1 });
});

test("a room that is known to have lost writes is named, and copied as it is", async ({ scope }) => {
  const { from, to } = await stoppedStore(scope);
  const loss = { atMs: 1, room: "bad", problem: "acknowledged writes are missing" };
  writeFileSync(join(from.store_root, "lost-writes"), JSON.stringify(loss));

  const { code, stderr } = await migrate(scope, from, to);
  expect(code).toBe(1);
  expect(stderr).toMatch(/the room "bad" is copied as it is, but: .*acknowledged writes are missing/);
  expect(await namesIn(scope, to)).toEqual(["bad", "good"]);
});

test("a room whose pages the broker has lost is named and left out, and the rest is copied", async ({
  scope,
}) => {
  const [broker, to] = [await startNats(scope), folderStore(scope)];
  await unpackStreams(broker, join(repoRoot, "test/samples/chat-jetstream/v2-shards"));
  await (await managerOf(broker)).streams.purge("postroom-chat-pages-2");

  const { code, stderr } = await migrate(scope, jetStreamStore(broker.url), to);
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /the damaged room "team\/compacted" is left out: .* postroom-chat-pages-2 is missing/,
  );
  expect(await namesIn(scope, to)).toHaveLength(81);
});
