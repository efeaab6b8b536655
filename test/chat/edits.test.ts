import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, bodiesOf, exportText, filledRoom, follow, message } from "./support.js";

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true });

  test.for([1, 600])("a trim takes the later edits of what it removes (%i)", async (count) => {
    const { here, there } = shared;
    const room = `trimmed ${count}`;
    await filledRoom(here, room, count + 1);
    const edits = range(1, count).map((replacesSeq) => message(room, "old text", { replacesSeq }));
    await appendAll(here, [...edits, message(room, "kept", { replacesSeq: count + 1 })]);
    const reader = await follow(there.subscribe({ room, member: "bob" })).caughtUp();

    expect(await here.trimRoom({ room, throughSeq: count })).toMatchObject({ trimmedCount: count });

    expect((await bodiesOf(there, room)).filter(Boolean)).toEqual([`${count + 1}`, "kept"]);
    expect(await exportText(there, room)).not.toContain(Buffer.from("old text").toString("hex"));
    await expect.poll(() => reader.deletedSeqs()).toEqual(range(count + 2, 2 * count + 1));
    expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("a preview has the text of the newest edit that stands", async () => {
    const { here, there } = shared;
    const room = "preview";
    await here.openRoom({ room, members: ["bob"] });
    const preview = async () =>
      (await there.listConversations({ member: "bob" })).conversations[0].lastMessage;
    await here.append(message(room, "Meet at noon"));
    await preview();
    for (const body of ["Meet at one", ""]) await here.append(message(room, body, { replacesSeq: 1 }));

    expect(await preview()).toMatchObject({ seq: 1, editedSeq: 3, body: Buffer.alloc(0) });
    await here.deleteMessage({ room, seq: 3 });
    expect(await preview()).toMatchObject({ seq: 1, editedSeq: 2, body: Buffer.from("Meet at one") });
  });
});
