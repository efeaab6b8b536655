import { matches } from "./history.js";

/** What a reader has made of one room from its frames. */
export class Copy {
  /** By seq. */
  messages = new Map();
  /** The newest message that it was given, even if that has been trimmed since. */
  newest;
  /** The reader has been told that the store knows it has got this far. */
  confirmedSeq = 0;
  /** The last seq on the present call. */
  #lastSeq = 0;
  #unchecked = [];

  /** It has dropped messages because it was told of a destroy. */
  #hasDropped = false;

  /**
   * With `missesImports`, the reader is not owed the messages that a room was imported with. With `hearsOfTrims`, it
   * is told of every trim.
   */
  constructor({ name, missesImports, hearsOfTrims }) {
    Object.assign(this, { reader: name, missesImports, hearsOfTrims });
  }

  newCall() {
    this.#lastSeq = this.confirmedSeq;
  }

  take({ messages = [], deletedSeqs = [], trimmedThroughSeq = 0, destroyed }) {
    for (const seq of this.messages.keys())
      if (destroyed || seq <= trimmedThroughSeq) this.messages.delete(seq);
    if (destroyed) [this.#hasDropped, this.newest] = [this.#hasDropped || !!this.newest, undefined];
    for (const message of messages) {
      const { seq } = message;
      if (seq <= this.#lastSeq)
        throw new Error(`the ${this.reader} was sent seq ${seq} after ${this.#lastSeq}`);
      this.#lastSeq = seq;
      this.#unchecked.push({ ...message, followsGap: !this.messages.has(seq - 1) });
      this.messages.set(seq, message);
      if (!(this.newest?.seq > seq)) this.newest = message;
    }
    for (const seq of deletedSeqs) if (this.messages.has(seq)) this.messages.set(seq, { seq, deleted: true });
  }

  /** Each message since the last check was stored as it came, came in its turn, and had not been taken away before. */
  check(history) {
    if (this.#hasDropped)
      history.see(`the ${this.reader} being told of a destroy`, true, (model) => model.hadDestroy);
    for (const message of this.#unchecked.splice(0)) {
      const { seq } = message;
      const wasGone = history.before.every((model) => isGone(model, seq));
      history.see(`what the ${this.reader} was sent as seq ${seq}`, message, (model) => {
        const stored = model.messages[seq - 1];
        if (!stored) return "no such message";
        const followsGap = this.#isOwed(model, seq - 1) ? false : undefined;
        if (wasGone || (message.deleted && model.tombstones.has(seq)))
          return { followsGap, deleted: true, body: Buffer.of() };
        const { body, sender, epochMs, replacesSeq, parentSeq, reactsToSeq } = stored;
        return { followsGap, deleted: false, body, sender, epochMs, replacesSeq, parentSeq, reactsToSeq };
      });
    }
  }

  /** How it differs from the room, if it does. */
  lagBehind(model) {
    const goneSeq = Math.max(destroyedSeqOf(model), this.hearsOfTrims ? model.firstSeq - 1 : 0);
    const stale = [...this.messages.keys()].find((seq) => seq <= goneSeq);
    if (stale) return `was told that seq ${stale} is gone`;
    const missed = model.messages.find(
      ({ seq }) =>
        this.#isOwed(model, seq) && !matches(this.messages.get(seq), { deleted: model.tombstones.has(seq) }),
    );
    return missed && `had seq ${missed.seq} as it now is`;
  }

  #isOwed(model, seq) {
    return !model.isDestroyed && seq >= model.firstSeq && !(this.missesImports && seq <= model.importedSeq);
  }
}

function isGone(model, seq) {
  return (
    seq <= model.messages.length && (model.isDestroyed || seq < model.firstSeq || model.tombstones.has(seq))
  );
}

function destroyedSeqOf(model) {
  return model.isDestroyed ? model.messages.length : model.openedSeq;
}
