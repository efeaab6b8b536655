import { ordinalOf, STANDING_PREFIXES } from "../../../services/board/src/record/keys.js";
import { NoRoomForSession } from "../../../services/board/src/record/record.js";
import { sleep } from "./clock.js";

const PART_ENTRIES = 16;
/** Long enough for a rival to read half of a write, and to add its own. */
const PAUSE_MS = 30;

const entryOf = ({ key, value }) => ({ key, value });

/** A `SessionRecord` that keeps the contract in record/record.ts, and fails in each way that it allows. */
export class FailingRecord {
  #store;
  #session;
  #stream;
  /** The stream's, when it was last read whole. */
  #generation = 0;

  constructor(store, session) {
    this.#store = store;
    this.#session = session;
    this.#stream = store.broker.stream(session);
  }

  get #isOutdated() {
    return this.#generation !== this.#stream.generation;
  }

  async restore() {
    const stream = this.#stream;
    this.#note("load");
    const {
      lastSeq: revision,
      bytes,
      head,
      deletion,
    } = await this.#store.read(() => {
      this.#generation = stream.generation;
      return { ...stream };
    });
    const standing = await this.#store.read(() =>
      [
        ...STANDING_PREFIXES.flatMap((prefix) => stream.messages(prefix)),
        ...stream.messages("event.").slice(-1),
      ]
        .filter(({ seq }) => seq <= revision)
        .map(entryOf),
    );
    const postsAfter = (ordinal) => this.postsAfter(ordinal, revision);
    return { standing, postsAfter, revision, bytes, usedOrdinalMax: head, deletion };
  }

  since(revision) {
    return this.#store.read(() => {
      const { firstSeq, lastSeq } = this.#stream;
      if (this.#isOutdated || firstSeq > revision + 1) return undefined;
      const [oldest] = this.#stream.messages("post.");
      const floor = oldest ? ordinalOf(oldest.key) : Infinity;
      return { parts: this.#slices(revision, lastSeq, () => !this.#isOutdated), revision: lastSeq, floor };
    });
  }

  wasReplaced() {
    return this.#store.read(() => this.#isOutdated);
  }

  async *postsAfter(ordinal, revision = this.#stream.lastSeq) {
    const isWanted = ({ key }) => key.startsWith("post.") && ordinalOf(key) > ordinal;
    for await (const { entries } of this.#slices(0, revision, isWanted)) yield entries;
  }

  entriesAt(keys) {
    return this.#store.read(() => {
      const messages = this.#stream.messages();
      return keys.flatMap((wanted) => messages.filter(({ key }) => key === wanted).map(entryOf));
    });
  }

  async append(revision, entries) {
    const store = this.#store;
    const generation = this.#generation;
    const put = (from, part) => this.#compareAndSet(generation, revision + from, part);
    await store.trip();
    this.#checkRoom();
    if (store.strikes("refusedWrite")) throw new Error("the write was refused");
    const parts = store.broker.isAtomic ? [entries] : entries.map((entry) => [entry]);
    let count = 0;
    for (const part of parts) {
      if (count > 0 && !(await this.#goesOn())) break;
      if (part === parts.at(-1) && store.strikes("lateWrite")) {
        setTimeout(() => put(count, part), store.world.random.between(1, 300));
        throw new Error("the write timed out");
      }
      if (!put(count, part)) break;
      count += part.length;
    }
    if (count < entries.length) this.#note(count > 0 ? "write cut by a rival" : "write lost to a rival");
    await store.trip();
    if (store.strikes("lostAnswer")) throw new Error("the answer was lost");
    if (count > 0) store.announceWrite(this.#session);
    return { count, revision: revision + count };
  }

  async remove() {
    const stream = this.#stream;
    await this.#store.trip();
    if (stream.lastSeq === 0) return false;
    stream.deletion = { count: (stream.deletion?.count ?? 0) + 1 };
    stream.remove();
    await this.#store.trip();
    if (this.#store.strikes("lostAnswer")) throw new Error("the answer was lost");
    this.#store.announceWrite(this.#session);
    return true;
  }

  /** No rival holds back, and safety must not depend on it. */
  wantTurn() {}

  /** What may happen between two entries of a write. False if it gives way to a rival that has asked for a turn. */
  async #goesOn() {
    const store = this.#store;
    if (store.strikes("pausedWrite")) await sleep(PAUSE_MS);
    await store.trip();
    if (store.strikes("cutWrite")) throw new Error("the write was cut short");
    return !store.strikes("yieldedWrite");
  }

  #compareAndSet(generation, revision, entries) {
    const stream = this.#stream;
    if (stream.generation !== generation || stream.lastSeq !== revision) return false;
    for (const entry of entries) stream.add(entry);
    return true;
  }

  #checkRoom() {
    if (!this.#store.broker.isFull) return;
    const isNew = this.#stream.lastSeq === 0;
    this.#note(isNew ? "fault: no room for the session" : "fault: no room for the write");
    throw isNew ? new NoRoomForSession("the store is full") : new Error("the store is full");
  }

  /** An entry that is replaced or dropped before its part is read leaves a hole. */
  async *#slices(afterSeq, lastSeq, isWanted) {
    for (let reached = afterSeq; reached < lastSeq; ) {
      const isAhead = (message) => message.seq > reached && message.seq <= lastSeq && isWanted(message);
      const part = await this.#store.read(() =>
        this.#stream.messages().filter(isAhead).slice(0, PART_ENTRIES),
      );
      if (part.length === 0) return;
      reached = part.at(-1).seq;
      yield { entries: part.map(entryOf), revision: reached };
    }
  }

  #note(what) {
    this.#store.world.note(this.#store.name, what, this.#session);
  }
}
