import { describe, expect } from "vitest";
import {
  BACK_ENDS,
  exportText,
  filledRoom,
  follow,
  importText,
  message,
  startChat,
} from "../chat/support.js";
import { spawnPostroom } from "../cli/support.js";
import { PATIENT } from "../cluster/support.js";
import { drain, openRooms } from "../feed/support.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { contentsOf, run } from "./support.js";

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("a member at its limits swaps a device and a room during the backup, and all of it restores", async ({
    scope,
  }) => {
    const rows = { ...PATIENT, inbox_rooms_max: 2 };
    const from = await startChat(scope, "embedded", rows);
    const { chat } = from;
    const member = "bob";
    // A backup has 16 rooms under way, so it has read "a" by the time that it asks for the last.
    const last = "the last room";
    for (const room of ["a", "b", last]) await filledRoom(chat, room, 2);
    await openRooms(chat, "filler ", 100);
    for (const room of ["a", "b"]) await chat.joinRoom({ room, member });
    for (const n of range(1, 16)) await chat.ack({ room: "a", member, device: `d${n}`, deliveredSeq: 1 });
    const proxy = await startProxy(scope, Number(from.service.address.split(":")[1]));
    proxy.beforeRequest = async (chunk) => {
      if (!chunk.includes(last)) return;
      await chat.forgetDevice({ member, device: "d1" });
      await chat.leaveRoom({ room: "a", member });
      await chat.joinRoom({ room: last, member });
      await chat.ack({ room: last, member, device: "new", deliveredSeq: 1 });
    };
    const dir = scope.tempDir();
    const backup = spawnPostroom(scope, ["chat", "backup", dir, "--address", proxy.address]);
    expect(await backup.exited, backup.stderr).toBe(0);

    const to = await startChat(scope, backEnd, rows);
    expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0, stderr: "" });
    expect(await exportText(to.chat, "a")).toContain("device:bob/d1\t1\n");
    expect((await to.chat.listInbox({ member })).cursors).toHaveLength(3);
    const device = await follow(to.chat.subscribe({ room: last, member, device: "new" })).caughtUp();
    expect(device.seqs()).toEqual([2]);
  });

  test("a backup restores into a store whose every limit is lower, and a plain import still obeys them", async ({
    scope,
  }) => {
    const from = await startChat(scope);
    const { chat } = from;
    for (const room of ["a", "b"]) {
      await chat.openRoom({ room, members: ["alice", "bob", "carol"], metadata: Buffer.alloc(100, 1) });
      await chat.append(message(room, Buffer.alloc(100_000, 1)));
      for (const body of ["one", "two"]) await chat.append(message(room, body, { replacesSeq: 1 }));
      for (const device of ["phone", "laptop"])
        await chat.ack({ room, member: "bob", device, deliveredSeq: 2 });
    }
    for (const room of await openRooms(chat, "a name of some length ", 30))
      await chat.append(message(room, "1"));
    await drain(chat, { group: "push" });
    const dir = scope.tempDir();
    await run(scope, from, "backup", dir);

    const to = await startChat(scope, backEnd, {
      ...PATIENT,
      ...{ room_bytes_cliff: 10, room_msgs_cliff: 1, body_bytes_max: 5, metadata_bytes_max: 5 },
      ...{ room_members_max: 1, inbox_rooms_max: 1, member_devices_max: 1, message_edits_max: 1 },
      request_bytes_max: 1024,
    });
    expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0, stderr: "" });
    expect(await contentsOf(to.chat)).toEqual(await contentsOf(chat));
    await expect(importText(to.chat, "c", await exportText(chat, "a"), 512)).rejects.toMatchObject({
      metadata: { row: "metadata_bytes_max" },
    });
  });
});
