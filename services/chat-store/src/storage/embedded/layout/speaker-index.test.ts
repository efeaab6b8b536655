import { expect, test } from "vitest";
import { range } from "../../../../../../test/support/range.js";
import { firstSeqSince } from "../../../read/seek.js";
import { RoomDraft } from "../../../rules/draft.js";
import { eraseMessages, trim } from "../../../rules/erasure.js";
import { NO_LINKS } from "../../../rules/links.js";
import { emptyRoom } from "../../../rules/room-state.js";
import { toCommit } from "./commit.js";
import { firstNotBefore } from "./sorted-map.js";
import { speakerOf } from "./speakers.js";
import { StoredRoom } from "./stored-room.js";

const LIMITS = { room_bytes_cliff: Infinity, room_msgs_cliff: Infinity };
const BODY = Buffer.alloc(32);
const isOfIndex = (key) => /^[sv]/.test(key);

/** A room over a table in memory, which counts the entries that are read from it. */
class CountedRoom {
  stored = new Map();
  scans = 0;
  entriesRead = 0;
  #keys = [];
  #table = {
    scan: async (from, to, limit) => {
      const [start, end] = [from, to].map((key) =>
        firstNotBefore(key, this.#keys.length, (at) => this.#keys[at]),
      );
      const keys = this.#keys.slice(start, Math.min(end, start + limit));
      this.scans++;
      this.entriesRead += keys.length;
      return keys.map((key) => ({ key, value: this.stored.get(key) }));
    },
  };
  room = new StoredRoom("r", this.#table, { state: emptyRoom(0), greatestKey: "" });

  apply(change) {
    if (change) this.room.apply(toCommit(change));
  }

  /** The time of a commit is its first seq. */
  commit(decide) {
    const draft = new RoomDraft("r", this.room.state, this.room.state.headSeq + 1, LIMITS);
    decide(draft);
    this.apply(draft.change());
  }

  append(messages) {
    this.commit((draft) => {
      for (const { sender, silent } of messages)
        draft.append({ kind: 1, sender, body: BODY, key: "", silent, mentions: [], ...NO_LINKS });
    });
  }

  /** Gives the entries that it wrote. */
  async checkpoint(meanwhile = () => {}) {
    const { entries, settle } = await this.room.checkpoint();
    await meanwhile();
    for (const { key, value, parts, removed } of entries) {
      if (removed) this.stored.delete(key);
      else this.stored.set(key, value ?? Buffer.concat(parts));
    }
    this.#keys = [...this.stored.keys()].sort();
    settle();
    return entries;
  }

  /** Forgets all that is in memory. Call it after a checkpoint. */
  reopen(spoil = () => {}) {
    for (const key of this.#keys.filter(isOfIndex)) spoil(key);
    this.#keys = [...this.stored.keys()].sort();
    this.room = new StoredRoom("r", this.#table, { state: this.room.state, greatestKey: "" });
  }

  async readsOf(read) {
    this.reopen();
    this.scans = this.entriesRead = 0;
    return { answer: await read(this.room), reads: this.entriesRead, scans: this.scans };
  }
}

function numbers(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

test.for([1, 2, 3])(
  "badges and last messages are exact through all that befalls a room (seed %i)",
  async (seed) => {
    const below = numbers(seed * 7919);
    const counted = new CountedRoom();
    const model = [];
    const anySeq = () => counted.room.state.firstSeq + below(model.length - counted.room.state.firstSeq + 1);
    const append = () => {
      const [senders, silentShare] = [[1, 2, 50][below(3)], [0, 1, 4][below(3)]];
      const added = range(1, [1, 100, 2500][below(3)]).map(() => ({
        sender: `m${below(senders)}`,
        silent: below(4) < silentShare,
      }));
      counted.append(added);
      model.push(...added);
    };
    const remove = () => {
      const first = anySeq();
      const seqs = range(first, Math.min(model.length, first + [0, 4500][below(2)])).filter(
        (seq) => !model[seq - 1].gone,
      );
      counted.commit((draft) => void seqs.map((seq) => draft.delete(seq)));
      for (const seq of seqs) model[seq - 1].gone = true;
    };
    const erase = () => {
      const seq = anySeq();
      if (model[seq - 1].gone) return;
      counted.apply(
        eraseMessages("r", counted.room.state, [{ seq, bodyBytes: BODY.length, deleted: false }]),
      );
      model[seq - 1].gone = true;
    };
    const trimSome = () => {
      const throughSeq = Math.min(model.length - 1, counted.room.state.firstSeq + below(700));
      counted.apply(trim("r", counted.room.state, { throughSeq, bodyBytes: 0, deletedCount: 0 }));
      for (const message of model.slice(0, throughSeq)) message.gone = true;
    };
    const check = async () => {
      const [member, afterSeq, countMax] = [`m${below(3)}`, below(2) * anySeq(), [999, Infinity][below(2)]];
      const counts = ({ gone, silent }) => !gone && !silent;
      const unread = model.slice(afterSeq).filter((one) => counts(one) && one.sender !== member);
      expect(await counted.room.badge(member, afterSeq, countMax)).toBe(Math.min(countMax, unread.length));
      expect(await counted.room.lastMessageSeq()).toBe(model.findLastIndex(counts) + 1);
    };
    const reopenWith = (spoil) => () => counted.checkpoint().then(() => counted.reopen(spoil));
    const steps = [
      ...[append, append, append, append, remove, erase, trimSome],
      () => counted.checkpoint(async () => check([append, erase][below(2)]())),
      reopenWith(() => {}),
      reopenWith((key) => below(4) || counted.stored.set(key, Buffer.from("damaged"))),
      reopenWith((key) => below(4) || counted.stored.delete(key)),
    ];

    counted.append([{ sender: "m0" }, { sender: "m0" }]);
    model.push({ sender: "m0" }, { sender: "m0" });
    for (const _ of range(1, 120)) await check(await steps[below(steps.length)]());
  },
);

test("a badge and a seek read about as much at 1,000,000 messages as at 100,000", async () => {
  const counted = new CountedRoom();
  const batch = range(1, 1000).map(() => ({ sender: "alice" }));
  const readsAt = async (count) => {
    while (counted.room.state.headSeq < count) counted.append(batch);
    await counted.checkpoint();
    const probes = [
      [(room) => room.badge("bob", 0, 999), 999],
      [(room) => room.badge("alice", 0, 999), 0],
      [(room) => firstSeqSince(room, 30_001), 30_001],
    ];
    const reads = [];
    for (const [probe, expected] of probes) {
      const result = await counted.readsOf(probe);
      expect(result.answer).toBe(expected);
      reads.push(result);
    }
    return reads;
  };

  const [small, large] = [await readsAt(100_000), await readsAt(1_000_000)];
  // Ten times the messages are one more level of the index at most, and three or four more halvings.
  for (const [index, { scans, reads }] of large.entries()) {
    expect(scans).toBeLessThanOrEqual(small[index].scans + 4);
    expect(reads).toBeLessThan(40);
  }
});

test("a long badge is not counted again for each ack", async () => {
  const counted = new CountedRoom();
  counted.append(range(1, 5000).map(() => ({ sender: "alice" })));
  await counted.checkpoint();
  const badges = () => Promise.all(["alice", "bob"].map((member) => counted.room.badge(member, 0, 999)));
  await badges();
  counted.append([{ sender: "bob" }]);
  counted.scans = 0;

  expect(await badges()).toEqual([1, 999]);
  expect(counted.scans).toBe(0);
});

test("plain appends read little for the index, which takes under a twentieth of what they store", async () => {
  const counted = new CountedRoom();
  for (const _ of range(1, 20)) {
    counted.append(range(1, 500).map((n) => ({ sender: `m${n % 3}` })));
    await counted.checkpoint();
  }
  const bytesOf = (wanted) =>
    [...counted.stored].reduce((sum, [key, { length }]) => sum + (wanted(key) ? length : 0), 0);
  expect(bytesOf(isOfIndex)).toBeLessThan(bytesOf(() => true) / 20);
  // Only a tally reads, and only the 16 leaves that it sums.
  expect(counted.entriesRead).toBeLessThanOrEqual(10_000 / 128);
});

test("a room of format 1 reads its rows once, and a checkpoint keeps the index", async () => {
  const counted = new CountedRoom();
  counted.append(range(1, 20_000).map((n) => ({ sender: n === 7 ? "bob" : "alice" })));
  await counted.checkpoint();
  counted.reopen((key) => counted.stored.delete(key));

  expect(await counted.room.badge("alice", 0, 999)).toBe(1);
  await counted.checkpoint();
  const { answer, reads } = await counted.readsOf((room) => room.badge("alice", 0, 999));
  expect(answer).toBe(1);
  expect(reads).toBeLessThan(30);
});

test.for(["erased", "trimmed"])("the index keeps no trace of a sender whose messages are %s", async (how) => {
  const counted = new CountedRoom();
  const seqs = [5, 2100, 4200];
  counted.append(range(1, 4210).map((n) => ({ sender: seqs.includes(n) ? "eve" : "alice" })));
  await counted.checkpoint();
  const speaker = speakerOf(Buffer.from("eve"));
  const binary = Buffer.alloc(6);
  binary.writeUIntLE(speaker, 0, 6);
  const traces = () =>
    [...counted.stored.values()].filter((value) => value.includes(binary) || value.includes(`${speaker}`));
  expect(traces()).toHaveLength(5);

  const { state } = counted.room;
  const erasables = seqs.map((seq) => ({ seq, bodyBytes: 0, deleted: false }));
  counted.apply(
    how === "erased"
      ? eraseMessages("r", state, erasables)
      : trim("r", state, { throughSeq: 4200, bodyBytes: 0, deletedCount: 0 }),
  );
  for (const _ of range(1, 2)) {
    expect(await counted.room.badge("alice", 0, 999)).toBe(0);
    await counted.checkpoint();
    expect(traces()).toEqual([]);
  }
});
