import fc from "fast-check";
import { expect, test } from "vitest";
import { deliveredTo, NO_DEVICES, withDevice, withMark, withoutDevice } from "./devices.js";
import { emptyCursor } from "./room.js";

const ROOMS = ["a-1", "a-x-1", "b-1", "c"];
const DEVICES = ["phone", "laptop"];

test("whatever tokens ack and forget, a mark stands until one that covers its room forgets the device", () => {
  const step = fc.record({
    forget: fc.boolean(),
    device: fc.constantFrom(...DEVICES),
    room: fc.constantFrom(...ROOMS),
    prefixes: fc.constantFrom([""], ["a-"], ["a-x-"], ["b-"], ["a-", "b-"], ["a-", "a-x-"]),
  });
  const property = fc.property(fc.array(step, { maxLength: 120, size: "max" }), (steps) => {
    let list = NO_DEVICES;
    const cursors = new Map(ROOMS.map((room) => [room, emptyCursor("bob")]));
    const marks = new Map();
    for (const [seq, { forget, device, room, prefixes }] of steps.entries()) {
      const covered = ROOMS.filter((name) => prefixes.some((prefix) => name.startsWith(prefix)));
      if (forget) {
        list = withoutDevice(list, device, prefixes);
        for (const name of covered) marks.delete(`${device} ${name}`);
      } else if (covered.includes(room)) {
        list = withDevice(list, "bob", device, { prefixes, room }, DEVICES.length);
        cursors.set(room, withMark(cursors.get(room), room, { name: device, list }, seq));
        marks.set(`${device} ${room}`, seq);
      }
      const found = ROOMS.map((name) => deliveredTo({ name: device, list }, cursors.get(name), name));
      expect(found).toEqual(ROOMS.map((name) => marks.get(`${device} ${name}`) ?? 0));
      // At most one for each device and prefix.
      expect(list.registrations.length).toBeLessThanOrEqual(DEVICES.length * 4);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("tokens with unrelated prefixes neither count nor see each other's devices", () => {
  const add = (list, device, prefix) => withDevice(list, "bob", device, { prefixes: [prefix] }, 1);
  const list = add(add(NO_DEVICES, "phone", "a-"), "laptop", "b-");

  expect(() => add(list, "tablet", "a-")).toThrow(/frees one of "phone";/);
  expect(() => add(list, "tablet", "")).toThrow(/frees one of "phone", "laptop";/);
});

test("on a cursor of format 1, what one device reads does not move the start of another", () => {
  const old = { member: "bob", deliveredSeq: 5, readSeq: 2, joined: true };
  const list = withDevice(NO_DEVICES, "bob", "phone", { prefixes: [""] }, 2);
  const read = { ...withMark(old, "r", { name: "phone", list }, 5), readSeq: 5 };

  expect([old, read].map((cursor) => deliveredTo({ name: "laptop", list }, cursor, "r"))).toEqual([2, 2]);
});
