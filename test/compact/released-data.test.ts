import { join } from "node:path";
import { expect } from "vitest";
import { fetchAll } from "../chat/support.js";
import { startReplica } from "../cluster/support.js";
import { drain } from "../feed/support.js";
import { jetStreamStore, migrated, postgresStore } from "../migrate/support.js";
import { unpackStore } from "../samples/chat-embedded/unpack.js";
import { unpackStreams } from "../samples/chat-jetstream/unpack.js";
import { startNats } from "../support/nats-server.js";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { compact, expectSound, lastFrame, ROWS, startStore, tracesOf } from "./support.js";

const room = "@zoë:example.org";
const sampleOf = (backEnd) => join(repoRoot, "test/samples", `chat-${backEnd}`, "v1");

/** Each sample's store, which for JetStream's is the PostgreSQL that it moves to, and texts that only its messages 1 to `count` hold. */
const SAMPLES = {
  embedded: {
    start: (scope) => startStore(scope, "embedded", { store_root: unpackStore(scope, sampleOf("embedded")) }),
    count: 3,
    texts: [Buffer.from(range(0, 40))],
  },
  jetstream: {
    async start(scope) {
      const broker = await startNats(scope);
      await unpackStreams(broker, sampleOf("jetstream"));
      const database = await startPostgres(scope);
      await migrated(scope, jetStreamStore(broker.url), postgresStore(database.url));
      return { database, chat: (await startReplica(scope, database.url, ROWS)).chat };
    },
    count: 25,
    texts: ["m1........", "m25........"],
  },
};

test.for(Object.keys(SAMPLES))(
  "Compact leaves no trace in %s data of format 1",
  async (backEnd, { scope }) => {
    const { start, count, texts } = SAMPLES[backEnd];
    const store = await start(scope);
    const { chat } = store;
    const eraseAll = async (held, erase) => {
      for (const text of held) expect(await tracesOf(store, text), `${text}`).not.toEqual([]);
      await erase();
      await compact(chat);
      for (const text of held) expect(await tracesOf(store, text), `${text}`).toEqual([]);
      await expectSound(chat, [room]);
    };
    const later = (await fetchAll(chat, room)).slice(count);

    await eraseAll(texts, async () => {
      await chat.trimRoom({ room, throughSeq: 1 });
      await chat.eraseMessages({ room, seqs: range(2, count) });
    });
    expect((await fetchAll(chat, room)).slice(count - 1)).toEqual(later);

    await eraseAll(["alice", "member|0"], async () => {
      for (const member of [later[0].sender, "member|0"]) await lastFrame(chat.eraseMember({ member }));
    });
  },
);

test("Compact removes the name of a room that was destroyed on JetStream", async ({ scope }) => {
  const broker = await startNats(scope);
  await unpackStreams(broker, join(repoRoot, "test/samples/chat-jetstream/v2-shards"));
  const database = await startPostgres(scope);
  await migrated(scope, jetStreamStore(broker.url), postgresStore(database.url));
  const { chat } = await startReplica(scope, database.url, ROWS);

  await compact(chat);
  expect(await drain(chat, { group: "indexer", prefix: "team/" })).toContain("team/gone destroyed");
  await compact(chat);
  expect(await tracesOf({ database }, "team/gone")).toEqual([]);
});
