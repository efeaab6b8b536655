import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect } from "vitest";
import { appendAll, BACK_ENDS, filledRoom, keyed, startChat } from "../chat/support.js";
import { PATIENT, until } from "../cluster/support.js";
import { drain } from "../feed/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { manifestOf, roomNames, run } from "./support.js";

const ROWS = { ...PATIENT, allow_erase: true };
const HEADS = { compacted: 5000, "just destroyed": 2 };

async function backUp(scope, store) {
  const dir = scope.tempDir();
  expect(await run(scope, store, "backup", dir)).toMatchObject({ code: 0, stderr: "" });
  return dir;
}

describe.each([BACK_ENDS, BACK_ENDS.toReversed()])("from %s to %s", (source, target) => {
  test("a destroyed room stays destroyed through the loss of its store", async ({ scope }) => {
    const [from, to] = await Promise.all([source, target].map((kind) => startChat(scope, kind, ROWS)));
    for (const [room, head] of Object.entries(HEADS)) {
      await from.chat.openRoom({ room });
      await appendAll(
        from.chat,
        range(1, head).map((n) => keyed(room, `${n}`)),
        1000,
      );
    }
    const older = await backUp(scope, from);
    await from.chat.destroyRoom({ room: "compacted" });
    await run(scope, from, "compact");
    await from.chat.destroyRoom({ room: "just destroyed" });
    await drain(from.chat, { group: "push" });
    const newer = await backUp(scope, from);
    const { file } = manifestOf(newer).find(({ markers }) => markers) ?? {};

    expect(await run(scope, to, "restore", newer)).toMatchObject({ code: 0, stderr: "" });
    expect(await run(scope, to, "restore", older)).toMatchObject({ code: 0 });
    expect(await roomNames(to.chat)).toEqual([]);
    expect(`${gunzipSync(readFileSync(join(newer, file.path)))}`).not.toMatch(/compacted|just destroyed/);
    expect(await drain(to.chat, { group: "push" })).toEqual([]);
    for (const [room, head] of Object.entries(HEADS)) {
      await to.chat.openRoom({ room });
      for (const n of [1, head])
        await expect(to.chat.append(keyed(room, `${n}`))).rejects.toMatchObject({ reason: "KEY_REUSED" });
      expect(await to.chat.append(keyed(room, "new"))).toMatchObject({ seq: head + 1 });
    }

    // The store's own later markers count, and not the backup's.
    await to.chat.destroyRoom({ room: "compacted" });
    expect(await run(scope, to, "restore", newer)).toMatchObject({ code: 0 });
    await to.chat.destroyRoom({ room: "just destroyed" });
    expect(await run(scope, to, "compact")).toMatchObject({ code: 0 });
    for (const [room, head] of Object.entries(HEADS))
      expect(await to.chat.openRoom({ room })).toMatchObject({ room: { headSeq: head + 1 } });
  });
});

test.for(BACK_ENDS)(
  "on %s, a room that is opened while its marker is imported keeps its own seqs",
  async (backEnd, { scope }) => {
    const store = await startChat(scope, backEnd, ROWS);
    const { chat } = store;
    const markerOf = (room) => ({
      marker: { nameHash: createHash("sha256").update(room).digest("hex"), headSeq: 7, destroyedMs: 1 },
    });
    await expect(chat.importMarkers().end({ marker: { nameHash: "r" } }).response).rejects.toMatchObject({
      reason: "INVALID_FIELD",
    });

    const stream = chat.importMarkers();
    for (const n of range(1, 40)) stream.write(markerOf(`other ${n}`));
    await until("the import is under way", () =>
      chat.getRoom({ room: "other 1" }).catch(({ metadata }) => metadata.destroyed_ms),
    );
    await filledRoom(chat, "r", 9);
    await stream.end(markerOf("r")).response;
    await chat.destroyRoom({ room: "r" });
    expect(await run(scope, store, "compact", "--timeout", "5")).toMatchObject({ code: 0 });
    expect(await chat.openRoom({ room: "r" })).toMatchObject({ room: { headSeq: 9 } });
  },
);
