import { Refusal } from "@postroom/shared/refusal";
import { expect, test } from "vitest";
import { importRoom } from "./import.js";

const conf = {
  ...{ commit_bytes_max: 1000, body_bytes_max: 10, room_members_max: 10, member_devices_max: 10 },
  ...{ room_bytes_cliff: 10, room_msgs_cliff: 10 },
};
const call = { turn: async () => {}, hold: async () => {}, grant: { prefixes: [""] } };
const away = () => Promise.reject(new Refusal("STORE_UNAVAILABLE", "the store is away"));

/** Imports into a store that goes away just before the room's own commit. */
function importing(text: string) {
  const staged = { room: { name: "r", state: { version: 0 } }, add: away, discard: async () => {} };
  const context = {
    conf,
    storage: { room: async () => undefined, stage: () => staged, commit: away },
    devices: { admitImported: async (cursors: unknown) => cursors },
    departures: { expect: async () => {} },
  };
  const chunks = [Buffer.from(`q:n\t0\nmeta:bytes\t0\n${text}`)];
  return importRoom(context as never, { name: "r", chunks } as never, call as never);
}

test("a store that fails once an import has written anything gives OUTCOME_UNKNOWN", async () => {
  await expect(importing("cur:bob\t0")).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  for (const line of ["device:bob/phone\t0", "left:bob\t1"])
    await expect(importing(line)).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
});
