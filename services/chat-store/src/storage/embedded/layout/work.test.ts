import { compareText } from "@postroom/shared/text";
import { describe, expect, test, vi } from "vitest";
import { range } from "../../../../../../test/support/range.js";
import { emptyRoom } from "../../../rules/room-state.js";
import { StoredRoom } from "./stored-room.js";

vi.mock("@postroom/shared/text", async (original) => {
  const text = await original();
  const counted = (a, b) => {
    counted.calls++;
    return text.compareText(a, b);
  };
  return { ...text, compareText: Object.assign(counted, { calls: 0 }) };
});

/** A room over a table in memory, which counts the scans made of it and the entries that they give. */
function countedRoom() {
  const stored = new Map();
  let keys = [];
  const work = { scans: 0, entries: 0 };
  const table = {
    async scan(from, to, limit) {
      const found = keys.filter((key) => key >= from && key < to).slice(0, limit);
      work.scans++;
      work.entries += found.length;
      return found.map((key) => ({ key, value: stored.get(key) }));
    },
  };
  const room = new StoredRoom("r", table, { state: emptyRoom(0), greatestKey: "" });
  const apply = ({ headSeq = room.state.headSeq, ...parts }) =>
    room.apply({
      state: { ...room.state, headSeq },
      rows: [],
      keys: [],
      cursors: [],
      tombstones: [],
      ...parts,
    });
  const checkpoint = async (meanwhile = () => {}) => {
    const made = await room.checkpoint();
    for (const { key, value, parts, removed } of made.entries) {
      if (removed) stored.delete(key);
      else stored.set(key, value ?? Buffer.concat(parts));
    }
    keys = [...stored.keys()].sort();
    await meanwhile();
    made.settle();
  };
  const workOf = async (step) => {
    Object.assign(work, { scans: 0, entries: 0 });
    compareText.calls = 0;
    await step();
    return { ...work, comparisons: compareText.calls };
  };
  return { room, table, stored, apply, checkpoint, workOf };
}

/** Seeded numbers below a bound. */
function numbers(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

const tombstonesOf = (seqs) => seqs.map((seq) => ({ seq, headSeq: 100_000, index: seq }));

describe("counting deleted messages", () => {
  test("reads each bitmap about once for a page of members, and one for a later count", async () => {
    const { room, apply, checkpoint, workOf } = countedRoom();
    apply({ headSeq: 100_000, tombstones: tombstonesOf(range(1, 1000).map((n) => n * 100)) });
    await checkpoint();
    const readSeqs = range(1, 1000).map((n) => (n * 7919) % 100_000);

    const page = await workOf(() => Promise.all(readSeqs.map((seq) => room.countDeletedAfter(seq))));
    expect(page.entries).toBeLessThanOrEqual(3 * 49);
    apply({ tombstones: tombstonesOf([99_999]) });
    expect(await workOf(() => room.countDeletedAfter(0))).toMatchObject({ entries: 1 });
  });

  test("is exact before, during and after checkpoints", async () => {
    const { room, apply, checkpoint } = countedRoom();
    const below = numbers(1);
    const deleted = new Set();
    const deleteAndCount = async () => {
      const headSeq = room.state.headSeq + 1 + below(300);
      const afterSeq = below(headSeq);
      const counted = room.countDeletedAfter(afterSeq);
      const expected = [...deleted].filter((seq) => seq > afterSeq).length;
      const seqs = [...new Set([1 + below(headSeq), headSeq])].filter((seq) => !deleted.has(seq));
      for (const seq of seqs) deleted.add(seq);
      apply({ headSeq, tombstones: tombstonesOf(seqs) });
      expect(await counted).toBe(expected);
    };
    for (const step of range(1, 300)) await (step % 20 ? deleteAndCount() : checkpoint(deleteAndCount));
  });
});

test("a page of cursors or tombstones does not go through all the recent ones", async () => {
  const { room, apply, workOf } = countedRoom();
  const members = range(1, 5000).map((n) => `m${(n * 7919) % 5003}`);
  apply({ cursors: members.map((member) => ({ member })), tombstones: tombstonesOf(range(1, 5000)) });

  expect((await workOf(() => room.cursorsAfter("m2", 10))).comparisons).toBeLessThan(100);
  expect((await workOf(() => room.tombstones(0, 10))).comparisons).toBeLessThan(100);
  const later = members.filter((member) => member > "m2").sort();
  expect((await room.cursorsAfter("m2", 2000)).map(({ member }) => member)).toEqual(later.slice(0, 2000));
});

describe("the key index", () => {
  const rising = (start, n, client = "a") => `${start}${String(n).padStart(8, "0")}${client}\0alice`;

  /** Adds keys as the writer does: it looks up those that the room may hold. */
  async function append({ room, apply }, keys) {
    for (const key of keys) {
      if (room.mayHoldKey(key)) expect(await room.seqOfKey(key)).toBeUndefined();
      apply({ headSeq: room.state.headSeq + 1, keys: [key] });
    }
  }

  test.for([
    ["one key that sorts after them", ["f47ac10b-58cc\0bob"], (n) => rising("0", n)],
    ["keys on both sides", ["!\0bob", "0\0bob", "1\0bob", "~\0bob"], (n) => rising("0", n)],
    ["a caller whose keys rise elsewhere", [], (n) => rising(n % 2 ? "0" : "z", n)],
    ["a client whose clock is a little ahead", [], (n) => rising("0", n % 2 ? n : n + 20, `${n % 2}`)],
    ["a client whose clock is far ahead", ["1\0bob"], (n) => rising("0", n % 2 ? n : n + 1e6, `${n % 2}`)],
  ])("rising keys stay cheap beside %s", async ([, others, keyOf]) => {
    const counted = countedRoom();
    await append(counted, others);
    await counted.checkpoint();
    const { scans } = await counted.workOf(async () => {
      for (const step of range(0, 9)) {
        await append(
          counted,
          range(1, 500).map((n) => keyOf(500 * step + n)),
        );
        await counted.checkpoint();
      }
    });
    expect(counted.stored.size).toBeLessThan(150);
    expect(scans).toBeLessThan(300);
  });

  test.for([1, 2, 3])("finds every key, and so does a reader of format 1 (seed %i)", async (seed) => {
    const counted = countedRoom();
    const below = numbers(seed);
    const seqs = new Map();
    const addSome = async () => {
      const [start, spread] = [below(5000), [1, 40, 5000][below(3)]];
      const drawn = range(0, below(150)).map((n) =>
        rising("é", start + n * below(spread + 1), `${below(3)}`),
      );
      for (const key of drawn.filter((known) => seqs.has(known)))
        expect(counted.room.mayHoldKey(key)).toBe(true);
      const keys = [...new Set(drawn)].filter((key) => !seqs.has(key));
      for (const key of keys) seqs.set(key, seqs.size + 1);
      await append(counted, keys);
    };
    for (const _ of range(1, 15)) {
      await addSome();
      await counted.checkpoint(addSome);
    }
    await counted.checkpoint();

    for (const [key, seq] of seqs) {
      expect(counted.room.mayHoldKey(key) && (await counted.room.seqOfKey(key))).toBe(seq);
      const [run] = await counted.table.scan(`K${key}`, "L", 1);
      expect(counted.stored.has(`k${key}`) || run.value.includes(`\n${key}\t${seq}`)).toBe(true);
    }
  });
});
