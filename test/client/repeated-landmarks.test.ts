import { crc32 } from "node:zlib";
import { expect } from "vitest";
import { test } from "../support/test.js";
import { say, startWithRoom } from "./support.js";

test("a landmark that was just found vouches for no other, and not for a later room of the name", async ({
  scope,
}) => {
  const { chat } = await startWithRoom(scope, { allow_erase: true });
  const { seq, epochMs } = await chat.append(say("m"));
  const found = { seq, epochMs, bodyCrc32: crc32("m") };
  const ack = (landmark) => chat.ack({ room: "r", member: "bob", readSeq: seq, landmark });
  const changed = { reason: "HISTORY_CHANGED" };

  await ack(found);
  for (const other of [{ seq: seq + 1 }, { epochMs: epochMs + 1 }, { bodyCrc32: crc32("n") }])
    await expect(ack({ ...found, ...other })).rejects.toMatchObject(changed);

  await ack(found);
  await chat.destroyRoom({ room: "r" });
  await chat.openRoom({ room: "r" });
  await chat.append(say("m"));
  await expect(ack(found)).rejects.toMatchObject(changed);
});
