export const EDITS_MAX = 3;
export const MENTIONS_MAX = 3;
export const REACTION_BYTES_MAX = 4;
export const REACTION_BODIES_MAX = 2;

export const NO_BODY = Buffer.alloc(0);
export const NO_LINKS = { replacesSeq: 0, parentSeq: 0, reactsToSeq: 0 };
export const bytesOf = (messages) => messages.reduce((sum, { body }) => sum + body.length, 0);
export const linkOf = ({ replacesSeq, parentSeq, reactsToSeq }) => replacesSeq || parentSeq || reactsToSeq;
/** The message that an edit or a reaction is about. Any other is about itself. */
export const subjectOf = ({ seq, replacesSeq, reactsToSeq }) => replacesSeq || reactsToSeq || seq;

/** Why an append is refused in any room, if it is. */
export function faultOf({ replacesSeq, parentSeq, reactsToSeq, mentions, body }) {
  if ([replacesSeq, parentSeq, reactsToSeq].filter(Boolean).length > 1) return "INVALID_FIELD";
  if (reactsToSeq && (mentions.length > 0 || body.length === 0)) return "INVALID_FIELD";
  if (reactsToSeq && body.length > REACTION_BYTES_MAX) return "BODY_TOO_LARGE";
  return new Set(mentions).size > MENTIONS_MAX ? "LIMIT_REACHED" : undefined;
}

/** The messages of a room, in the plainest form. A method gives the answer, or the reason it is refused. */
export class ModelLog {
  messages = [];
  /** For each deleted seq, the head at the time. */
  tombstones = new Map();
  /** The messages before `firstSeq`, and the erased ones, stay in `messages` and are hidden from readers. */
  firstSeq = 1;
  erased = new Set();
  trimmedBytes = 0;
  erasedBytes = 0;

  /** `earlier` is a destroyed room of this name. */
  constructor(earlier) {
    const nothing = { ...NO_LINKS, body: NO_BODY, silent: true, mentions: [] };
    this.messages = earlier?.messages.map(({ seq, key, sender }) => ({ seq, key, sender, ...nothing })) ?? [];
    this.openedSeq = this.messages.length;
    this.firstSeq = this.openedSeq + 1;
  }

  get bodyBytes() {
    return bytesOf(this.messages);
  }

  /** The message that an append asks for. */
  messageOf(request) {
    const { kind, sender, body, idempotencyKey: key, replacesSeq, parentSeq, reactsToSeq } = request;
    const originalOf = (seq) => this.messages[seq - 1]?.replacesSeq || seq;
    const parent = originalOf(parentSeq);
    return {
      seq: this.messages.length + 1,
      ...{ kind, sender, body, key, request },
      silent: request.silent || replacesSeq + reactsToSeq > 0,
      replacesSeq: originalOf(replacesSeq),
      parentSeq: this.messages[parent - 1]?.parentSeq || parent,
      reactsToSeq: originalOf(reactsToSeq),
      mentions: [...new Set(request.mentions)],
    };
  }

  /** The answer to an append whose key has been used. */
  answerToRetry(message) {
    const { key, sender } = message;
    const first = key && this.messages.find((held) => held.key === key && held.sender === sender);
    if (!first) return undefined;
    if (first.seq <= this.openedSeq) return "KEY_REUSED";
    const contentOf = ({ kind, body, silent, replacesSeq, parentSeq, reactsToSeq, request }) =>
      JSON.stringify([
        kind,
        body,
        silent,
        replacesSeq,
        parentSeq,
        reactsToSeq,
        [...new Set(request.mentions)].sort(),
      ]);
    const isSame = this.#isGone(first.seq) || contentOf(first) === contentOf(message);
    return isSame ? { seq: first.seq, duplicate: true } : "KEY_REUSED";
  }

  /** The answer that the target of a message gives, unless it takes the message. */
  answerOfTarget({ request, sender, body, replacesSeq, parentSeq, reactsToSeq }) {
    const namedSeq = linkOf(request);
    if (namedSeq === 0) return undefined;
    if (namedSeq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    const named = this.messages[namedSeq - 1];
    const goesOn =
      parentSeq && this.messages.slice(this.firstSeq - 1).some((one) => one.parentSeq === namedSeq);
    if (named.reactsToSeq || (subjectOf(named) < this.firstSeq && !goesOn)) return "INVALID_FIELD";
    if (!parentSeq && this.tombstones.has(namedSeq)) return "INVALID_FIELD";
    if (replacesSeq && named.sender !== sender) return "INVALID_FIELD";
    const standing = reactsToSeq ? this.#standing("reactsToSeq", reactsToSeq) : [];
    const same = standing.find((one) => one.sender === sender && one.body.equals(body));
    return same ? { seq: same.seq, duplicate: true } : undefined;
  }

  isTargetFull({ body, replacesSeq, reactsToSeq }) {
    if (replacesSeq) return this.#linked("replacesSeq", replacesSeq).length >= EDITS_MAX;
    const others = reactsToSeq ? this.#reactionsTo(reactsToSeq).filter((one) => !one.body.equals(body)) : [];
    return others.length >= REACTION_BODIES_MAX;
  }

  deleteMessage({ seq }) {
    if (seq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    const going = [seq, ...this.#linked("replacesSeq", seq).map((edit) => edit.seq)].filter(
      (one) => one >= this.firstSeq && !this.tombstones.has(one),
    );
    for (const one of going) this.tombstones.set(one, this.messages.length);
    return { alreadyDeleted: going.length === 0 };
  }

  eraseMessages({ seqs, dryRun }) {
    if (seqs.some((seq) => seq > this.messages.length)) return "SEQ_OUT_OF_RANGE";
    const going = this.messages.filter(
      ({ seq, replacesSeq }) => (seqs.includes(seq) || seqs.includes(replacesSeq)) && !this.#isGone(seq),
    );
    for (const { seq, body } of dryRun ? [] : going) {
      this.erased.add(seq);
      this.erasedBytes += body.length;
      if (!this.tombstones.has(seq)) this.tombstones.set(seq, this.messages.length);
    }
    return { erasedCount: going.length, erasedBytes: bytesOf(going) };
  }

  eraseMember({ member, dryRun }) {
    for (const message of dryRun ? [] : this.messages)
      message.mentions = message.mentions.filter((name) => name !== member);
    const seqs = this.messages.filter(({ sender }) => sender === member).map(({ seq }) => seq);
    return this.eraseMessages({ seqs, dryRun });
  }

  trim({ throughSeq, beforeMs, dryRun }) {
    const going = this.visible().filter(({ seq, epochMs }) => seq <= throughSeq || epochMs < beforeMs);
    const trimmedBytes = bytesOf(
      going.filter(({ seq }) => !this.erased.has(seq)).map(({ seq }) => this.messages[seq - 1]),
    );
    if (!dryRun) {
      this.firstSeq += going.length;
      this.trimmedBytes += trimmedBytes;
      const orphans = this.messages.filter((message) => subjectOf(message) < this.firstSeq);
      this.eraseMessages({ seqs: orphans.map(({ seq }) => seq) });
    }
    return { trimmedCount: going.length, trimmedBytes };
  }

  /** The log as a subscription gives it. */
  visible() {
    return this.messages.slice(this.firstSeq - 1).map((message) => {
      const { seq, epochMs, kind, silent, replacesSeq, parentSeq, reactsToSeq } = message;
      const deleted = this.tombstones.has(seq);
      return {
        seq,
        epochMs,
        kind,
        sender: this.erased.has(seq) ? "" : message.sender,
        body: deleted ? NO_BODY : message.body,
        mentions: deleted ? [] : message.mentions,
        deleted,
        silent,
        replacesSeq,
        parentSeq,
        reactsToSeq,
        replyCount: 0,
        lastReplySeq: 0,
        reactions: [],
      };
    });
  }

  /** The log as Fetch gives it. */
  fetched() {
    const editedSeqOf = (seq) => this.#standing("replacesSeq", seq).at(-1)?.seq ?? 0;
    return this.visible().map((message) => ({ ...message, editedSeq: editedSeqOf(message.seq) }));
  }

  /** With the body of its newest edit. */
  edited(message) {
    return message.editedSeq ? { ...message, body: this.messages[message.editedSeq - 1].body } : message;
  }

  /** The thread that begins at `parentSeq`, or with 0 the room's timeline. */
  timeline(parentSeq, viewer) {
    return this.fetched()
      .filter((message) => subjectOf(message) === message.seq && message.parentSeq === parentSeq)
      .map((message) => {
        const replies = this.#standing("parentSeq", message.seq);
        return {
          ...this.edited(message),
          replyCount: replies.length,
          lastReplySeq: replies.at(-1)?.seq ?? 0,
          reactions: message.deleted ? [] : this.#reactionsTo(message.seq, viewer),
        };
      });
  }

  /** The first message of the thread that `seq` is in. Nothing is known of the messages through `unknownSeq`. */
  threadOf(seq, unknownSeq) {
    if (seq <= unknownSeq) return seq;
    const { replacesSeq, parentSeq } = this.messages[seq - 1];
    return replacesSeq ? this.threadOf(replacesSeq, unknownSeq) : parentSeq || seq;
  }

  #reactionsTo(seq, viewer) {
    const standing = this.#standing("reactsToSeq", seq);
    return [...new Set(standing.map(({ body }) => body.toString("hex")))].sort().map((hex) => {
      const alike = standing.filter(({ body }) => body.toString("hex") === hex);
      const ownSeq = alike.find(({ sender }) => sender === viewer)?.seq ?? 0;
      return { body: alike[0].body, count: alike.length, ownSeq };
    });
  }

  #linked(field, seq) {
    return this.messages.filter((message) => message[field] === seq);
  }

  #standing(field, seq) {
    return this.#linked(field, seq).filter((message) => !this.tombstones.has(message.seq));
  }

  #isGone(seq) {
    return seq < this.firstSeq || this.erased.has(seq);
  }
}
