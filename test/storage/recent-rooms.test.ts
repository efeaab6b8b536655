import { outermost } from "@postroom/chat-store/read/list-rooms";
import { recentRooms } from "@postroom/chat-store/read/recent-rooms";
import * as commands from "@postroom/chat-store/write/commands";
import { expect, vi } from "vitest";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { destroyRoom, onEveryBackEnd, openRoom, text } from "./support.js";

const ROOMY = { journal_bytes_max: 2 ** 26 };
const append = () => new commands.AppendCommand(text(""));
const namesOf = (rooms) => rooms.map(({ name }) => name);
const pageOf = (storage, member, page, { prefixes = [""], turn = async () => {} } = {}) =>
  recentRooms(storage, { member, prefixes: outermost(prefixes), ...page }, { turn });

/** Opens rooms, the first of them at `firstMs` and each of the others half a millisecond later. */
async function addRooms({ storage, change }, names, member, firstMs) {
  const changes = names.map((name, at) => {
    const opened = change(name, undefined, (draft) => draft.cursors.join({ member }));
    return { ...opened, state: { ...opened.state, createdMs: firstMs + (at >> 1) } };
  });
  expect(new Set(await storage.commit(changes))).toEqual(new Set(["stored"]));
}

/** What reading every one of the member's rooms gives. */
async function allByRank(storage, member) {
  const rooms = await storage.list({ member, prefix: "", after: "", limit: 100_000 });
  return rooms.sort((a, b) => b.activityMs - a.activityMs || (a.name < b.name ? -1 : 1));
}

onEveryBackEnd((open) => {
  test("a page of conversations reads as few rooms for a member of ten times as many", async ({ scope }) => {
    const roomsRead = [];
    for (const count of [600, 6000]) {
      const first = await open(scope, ROOMY);
      await addRooms(first, range(1, count).map(String), "bob", 1000);
      const { storage } = await first.reopen();
      const all = await allByRank(storage, "bob");
      const spies = ["list", "listByRank", "room"].map((method) => vi.spyOn(storage, method));

      expect(namesOf(await pageOf(storage, "bob", { limit: 20 }))).toEqual(namesOf(all.slice(0, 20)));
      const deep = await pageOf(storage, "bob", { after: all[500], limit: 20 });
      expect(namesOf(deep)).toEqual(namesOf(all.slice(501, 521)));
      const results = spies.flatMap((spy) => spy.mock.settledResults);
      roomsRead.push(results.flatMap(({ value }) => value.rooms ?? value).length);
    }
    expect(roomsRead[1]).toBeLessThanOrEqual(roomsRead[0] + 50);
  });

  test("pages of conversations are exact among others' rooms, through appends, leaves and destroys", async ({
    scope,
  }) => {
    const random = new Random(1, "conversations");
    let store = await open(scope, ROOMY);
    const own = range(1, 1500).map((n) => `${n % 3 ? "a" : "b"}${n}`);
    await addRooms(store, own, "bob", 1000);
    await addRooms(store, range(1, 2500).map(String), "carol", 1500);

    for (const round of range(1, 3)) {
      if (round > 1) store = await store.reopen();
      const { storage, writer } = store;
      const take = () => own.splice(random.below(own.length), 1)[0];
      await Promise.all([
        ...range(1, 30).map(() => writer.run(take(), append())),
        ...range(1, 30).map(() => writer.run(take(), commands.leave({ member: "bob", mustBeIn: false }))),
        ...range(1, 30).map(() => destroyRoom(storage, take())),
        writer.run(`a new ${round}`, openRoom(["bob"])),
      ]);
      for (const prefix of ["", "a"]) {
        const paged = [];
        for (let more = true; more; ) {
          const page = await pageOf(
            storage,
            "bob",
            { after: paged.at(-1), limit: 200 },
            { prefixes: [prefix] },
          );
          paged.push(...page);
          more = page.length === 200;
        }
        const all = namesOf(await allByRank(storage, "bob"));
        expect(namesOf(paged)).toEqual(all.filter((name) => name.startsWith(prefix)));
      }
    }
  });

  test("a room that gets a message during a long search is on the first page", async ({ scope }) => {
    const first = await open(scope, ROOMY);
    await addRooms(first, range(1000, 2999).map(String), "bob", 1000);
    await addRooms(first, range(3000, 4499).map(String), "carol", 5000);
    const { storage, writer } = await first.reopen();
    const turn = vi.fn().mockImplementationOnce(() => writer.run("2999", append()));

    expect(namesOf(await pageOf(storage, "bob", { limit: 2 }, { turn }))).toEqual(["2999", "2998"]);
    expect(turn).toHaveBeenCalled();
  });
});
