import { join } from "node:path";
import { ConversationSchema } from "@postroom/contracts/chat";
import { decode } from "@postroom/contracts/codec";
import { Grant } from "@postroom/server/access/grant";
import { configure } from "@postroom/server/configure";
import { Health } from "@postroom/server/health";
import { compareText } from "@postroom/shared/text";
import { pino } from "pino";
import { Registry } from "prom-client";
import { expect, vi } from "vitest";
import { range } from "../../../../test/support/range.js";
import { repoRoot } from "../../../../test/support/scope.js";
import { test } from "../../../../test/support/test.js";
import { definition } from "../definition.js";
import { RoomDraft } from "../rules/draft.js";
import { EmbeddedStorage } from "../storage/embedded/embedded-storage.js";
import { StoredRoom } from "../storage/embedded/layout/stored-room.js";
import { conversationHandlers } from "./conversation-handlers.js";
import { memberHandlers } from "./member-handlers.js";
import { roomHandlers } from "./room-handlers.js";

vi.mock("@postroom/shared/text", async (original) => {
  const text = await original();
  const counted = (a, b) => {
    counted.calls++;
    return text.compareText(a, b);
  };
  return { ...text, compareText: Object.assign(counted, { calls: 0 }) };
});

const shipped = configure(
  definition,
  join(repoRoot, "conf/chatstore.conf"),
  join(repoRoot, "conf/defaults"),
).conf;
const NAMES = range(1, 5000).map((n) => `${"abcde"[n % 5]}-${(n * 7919) % 5003}`);

/** An embedded store in which bob has joined every room. Each was made a millisecond after the one before. */
async function storeOfRooms(scope) {
  const conf = { ...shipped, store_root: scope.tempDir() };
  const log = pino({ enabled: false });
  const listener = { roomChanged() {}, joined() {} };
  const open = () =>
    EmbeddedStorage.open(conf, { log, metrics: new Registry(), health: new Health(log) }, listener);
  let storage = await open();
  scope.defer(() => storage.close());
  await storage.commit(
    NAMES.map((name, index) => {
      const draft = new RoomDraft(name, undefined, index + 1, conf);
      draft.open({ members: ["bob"], metadata: new Uint8Array(), openKey: 0 });
      return draft.change();
    }),
  );
  const reopen = async () => {
    storage = await storage.close().then(open);
    return storage;
  };
  return { conf, storage, reopen };
}

test("a page of rooms or of an inbox looks at few of 5,000 names, before and after a checkpoint", async ({
  scope,
}) => {
  const { conf, storage: first, reopen } = await storeOfRooms(scope);
  for (const checkpointed of [false, true]) {
    const storage = checkpointed ? await reopen() : first;
    const { listRooms, listInbox } = {
      ...roomHandlers({ conf, storage }),
      ...memberHandlers({ conf, storage }),
    };
    for (const prefixes of [[""], ["e-", "d-4"]]) {
      const grant = new Grant("token", "read", prefixes);
      const request = { prefix: "", member: "bob", pageSize: 10, pageToken: "" };
      compareText.calls = 0;
      const { rooms } = await listRooms.handle(request, { grant });
      const { cursors } = await listInbox.handle(request, { grant });

      expect(compareText.calls).toBeLessThan(500);
      const expected = NAMES.filter((name) => grant.covers(name))
        .sort()
        .slice(0, 10);
      expect([rooms.map(({ name }) => name), cursors.map(({ room }) => room)]).toEqual([expected, expected]);
    }
  }
});

test("a page of conversations reads no more of 5,000 rooms than their counters, but for the newest few", async ({
  scope,
}) => {
  const { listConversations } = conversationHandlers(await storeOfRooms(scope));
  const cursorReads = vi.spyOn(StoredRoom.prototype, "cursor");
  scope.defer(() => cursorReads.mockRestore());

  for (const prefixes of [[""], ["e-", "d-4", "e-1"]]) {
    const call = { grant: new Grant("token", "read", prefixes), turn() {}, page: (build) => build() };
    cursorReads.mockClear();
    const { conversations } = await listConversations.handle(
      { member: "bob", prefix: "", pageSize: 20, pageToken: "" },
      call,
    );

    const expected = NAMES.filter((name) => call.grant.covers(name))
      .reverse()
      .slice(0, 20);
    expect(conversations.map((bytes) => decode(ConversationSchema, bytes).room.name)).toEqual(expected);
    expect(cursorReads.mock.calls.length).toBeLessThanOrEqual(5 * 21);
  }
});
