import { join } from "node:path";
import { status } from "@grpc/grpc-js";
import { configure } from "@postroom/server/configure";
import { Health } from "@postroom/server/health";
import { pino } from "pino";
import { Registry } from "prom-client";
import { describe, expect, vi } from "vitest";
import { startNats } from "../../../../test/support/nats-server.js";
import { repoRoot } from "../../../../test/support/scope.js";
import { test } from "../../../../test/support/test.js";
import { definition } from "../definition.js";
import { RoomDraft } from "../rules/draft.js";
import { EmbeddedStorage } from "./embedded/embedded-storage.js";
import { JetStreamStorage } from "./jetstream/jetstream-storage.js";

const shipped = configure(
  definition,
  join(repoRoot, "conf/chatstore.conf"),
  join(repoRoot, "conf/defaults"),
).conf;

const BACK_ENDS = [
  ["embedded", EmbeddedStorage, async (scope) => ({ store_root: scope.tempDir(), journal_bytes_max: 3000 })],
  ["jetstream", JetStreamStorage, async (scope) => ({ nats_url: [new URL((await startNats(scope)).url)] })],
];

/** The change that `edit` makes to a room in `state`, or to a new room. */
function change(room, state, edit = () => {}) {
  const draft = new RoomDraft(room, state, 1000, shipped);
  if (!state) draft.open();
  edit(draft);
  return draft.change();
}

const text = (body) => ({ kind: 1, sender: "alice", body: Buffer.from(body), key: body });
const bodiesOf = async (room, fromSeq, toSeq, bytesMax = Infinity) =>
  (await room.messages(fromSeq, toSeq, bytesMax)).map(({ body }) => `${Buffer.from(body)}`);

describe.each(BACK_ENDS)("the %s storage", (_, Storage, rowsFor) => {
  async function opened(scope) {
    const conf = { ...shipped, ...(await rowsFor(scope)) };
    const listener = { roomChanged: vi.fn(), joined: vi.fn(), mayHaveMissedNews: vi.fn() };
    const log = pino({ enabled: false });
    const open = () =>
      Storage.open(conf, { log, metrics: new Registry(), health: new Health(log) }, listener);
    let storage = await open();
    scope.defer(() => storage.close());
    const reopen = async () => {
      await storage.close();
      storage = await open();
      return storage;
    };
    return { storage, listener, reopen };
  }

  test("lets one of several rivals commit to a version, and tells its listener", async ({ scope }) => {
    const { storage, listener } = await opened(scope);
    const created = change("r");
    expect((await Promise.all([storage.commit(created), storage.commit(created)])).sort()).toEqual([
      false,
      true,
    ]);

    const rivals = ["a", "b", "c"];
    const won = await Promise.all(
      rivals.map((body) => storage.commit(change("r", created.state, (draft) => draft.append(text(body))))),
    );
    const room = await storage.room("r");
    expect(await bodiesOf(room, 1, room.state.headSeq)).toEqual(rivals.filter((_, index) => won[index]));
    expect(listener.roomChanged).toHaveBeenCalledWith(
      "r",
      expect.objectContaining({ version: 2, headSeq: 1 }),
      [],
    );
    expect(await storage.commit(change("absent", created.state, (draft) => draft.setClosed(true)))).toBe(
      false,
    );
  });

  test("reads alike from recent commits, from checkpoints, and after reopening", async ({ scope }) => {
    const { storage, reopen } = await opened(scope);
    let state;
    for (let seq = 1; seq <= 100; seq++) {
      const next = change("r", state, (draft) => {
        draft.append(text(`m${seq}`));
        draft.ack(
          { member: `member ${seq % 3}`, deliveredSeq: seq, readSeq: 0 },
          seq > 3 ? { ...cursorOf(seq), deliveredSeq: 0 } : undefined,
        );
        if (seq % 10 === 0) draft.delete(seq / 10, false);
      });
      expect(await storage.commit(next)).toBe(true);
      state = next.state;
    }
    for (const open of [() => storage, reopen]) {
      const room = await (await open()).room("r");
      expect(room.state).toEqual(state);
      expect(await bodiesOf(room, 1, 100)).toEqual(
        Array.from({ length: 100 }, (_, index) => `m${index + 1}`),
      );
      expect(await bodiesOf(room, 34, 31)).toEqual(["m34", "m33", "m32", "m31"]);
      expect(await bodiesOf(room, 50, 60, 1)).toEqual(["m50"]);
      expect(
        await Promise.all(["m2", "m50", "m100", "m101"].map((key) => room.seqOfKey(`${key}\0alice`))),
      ).toEqual([2, 50, 100, undefined]);
      expect(await room.cursorsAfter("member 0", 5)).toEqual([cursorOf(100), cursorOf(98)]);
      expect((await room.tombstones(80, 5)).map(({ seq }) => seq)).toEqual([8, 9, 10]);
      expect(await room.countDeletedAfter(3)).toBe(7);
    }
  });

  test("keeps what it acknowledged when it is closed under a writer", async ({ scope }) => {
    const { storage, reopen } = await opened(scope);
    let state;
    const write = async () => {
      const next = change("r", state, (draft) => draft.append(text(`m${state?.version}`)));
      await storage.commit(next);
      state = next.state;
    };
    await write();
    const writing = (async () => {
      for (;;) await write();
    })();
    const stopped = expect(writing).rejects.toMatchObject({ code: status.UNAVAILABLE });
    const later = await reopen();
    await stopped;
    expect((await later.room("r")).state.headSeq).toBeGreaterThanOrEqual(state.headSeq);
  });

  test("shows a staged room only once it is published, and never over another", async ({ scope }) => {
    const { storage, reopen } = await opened(scope);
    const [winner, loser] = [storage.stage("r"), storage.stage("r")];
    await winner.add(
      change("r", undefined, (draft) => [draft.append(text("winner")), draft.join("bob", false)]),
    );
    await loser.add(change("r", undefined, (draft) => draft.append(text("loser"))));
    expect([await storage.room("r"), await storage.roomNames("", "", 10)]).toEqual([undefined, []]);

    expect([await winner.publish(), await loser.publish()]).toEqual([true, false]);
    await Promise.all([winner.discard(), loser.discard()]);
    const later = await reopen();
    expect(await bodiesOf(await later.room("r"), 1, 1)).toEqual(["winner"]);
    expect(await later.inboxNames("bob", "", 10)).toEqual(["r"]);
  });
});

function cursorOf(seq) {
  return { member: `member ${seq % 3}`, deliveredSeq: seq, readSeq: 0, joined: false };
}
