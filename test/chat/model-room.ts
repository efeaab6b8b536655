export const BYTES_CLIFF = 3000;
export const MSGS_CLIFF = 70;
export const DEVICES_MAX = 2;
export const EDITS_MAX = 3;
export const BADGE_MAX = 12;

const bytesOf = (messages) => messages.reduce((sum, { body }) => sum + body.length, 0);

/** The rules of a room, in the plainest form. A method gives the answer, or the reason it is refused. */
export class ModelRoom {
  closed = false;
  metadata = Buffer.alloc(0);
  bytesCliff = BYTES_CLIFF;
  msgsCliff = MSGS_CLIFF;
  messages = [];
  cursors = new Map();
  /** For each deleted seq, the head at the time. */
  tombstones = new Map();
  /** The messages before `firstSeq`, and the erased ones, stay in `messages` and are hidden from readers. */
  firstSeq = 1;
  erased = new Set();
  trimmedBytes = 0;
  erasedBytes = 0;

  /** `devices` has each member's devices, and is shared by all rooms. `earlier` is a destroyed room of this name. */
  constructor(devices, membersOnly, earlier) {
    Object.assign(this, { devices, membersOnly });
    const nothing = { body: Buffer.alloc(0), silent: true };
    this.messages = earlier?.messages.map(({ seq, key, sender }) => ({ seq, key, sender, ...nothing })) ?? [];
    this.openedSeq = this.messages.length;
    this.firstSeq = this.openedSeq + 1;
  }

  get bodyBytes() {
    return bytesOf(this.messages);
  }

  append({ kind, sender, body, idempotencyKey: key, expectedHead, replacesSeq: named, ...rest }) {
    const target = this.messages[named - 1];
    const replacesSeq = target?.replacesSeq || named;
    const silent = rest.silent || named > 0;
    const first = key && this.messages.find((held) => held.key === key && held.sender === sender);
    if (first && first.seq <= this.openedSeq) return "KEY_REUSED";
    if (first && this.#isGone(first.seq)) return { seq: first.seq, duplicate: true };
    if (first)
      return first.kind === kind &&
        first.body.equals(body) &&
        first.silent === silent &&
        first.replacesSeq === replacesSeq
        ? { seq: first.seq, duplicate: true }
        : "KEY_REUSED";
    if (this.cursors.get(sender)?.left) return "NOT_A_MEMBER";
    if (this.closed) return "ROOM_CLOSED";
    if (expectedHead !== undefined && expectedHead !== this.messages.length) return "CHAT_RETRY";
    if (named > this.messages.length) return "SEQ_OUT_OF_RANGE";
    if (target && replacesSeq < this.firstSeq) return "INVALID_FIELD";
    if (target && (target.sender !== sender || this.tombstones.has(named))) return "INVALID_FIELD";
    if (target && this.#editsOf(replacesSeq).length === EDITS_MAX) return "LIMIT_REACHED";
    const heldBytes = this.bodyBytes - this.trimmedBytes - this.erasedBytes;
    if (heldBytes + body.length > this.bytesCliff) return "ROOM_BYTES_CLIFF";
    if (this.visible().length >= this.msgsCliff) return "ROOM_MSGS_CLIFF";
    return {
      seq: this.messages.push({
        seq: this.messages.length + 1,
        kind,
        sender,
        body,
        key,
        silent,
        replacesSeq,
      }),
      duplicate: false,
    };
  }

  ack({ member, device, deliveredSeq, readSeq }) {
    const { left } = this.#cursor(member);
    if (!left && !this.mayRead(member)) return "NOT_A_MEMBER";
    if (Math.max(deliveredSeq, readSeq) > this.messages.length) return "SEQ_OUT_OF_RANGE";
    if (!this.admit(member, device)) return "LIMIT_REACHED";
    if (left) return { advanced: false };
    const cursor = this.#cursor(member);
    const before = this.#delivered(member, device);
    const mark = Math.max(before, deliveredSeq, readSeq);
    const advanced = readSeq > cursor.readSeq || mark > before;
    if (device) cursor.marks.set(device, mark);
    cursor.readSeq = Math.max(cursor.readSeq, readSeq);
    cursor.deliveredSeq = Math.max(cursor.deliveredSeq, deliveredSeq, readSeq);
    return { advanced, cursor: { ...this.view(member), deliveredSeq: mark } };
  }

  mayRead(member) {
    const { joined, left } = this.#cursor(member);
    return joined || !(left || this.membersOnly);
  }

  admit(member, device) {
    const devices = this.devices.get(member) ?? new Set();
    if (!device || devices.has(device)) return true;
    return devices.size < DEVICES_MAX && this.devices.set(member, devices.add(device));
  }

  joinRoom({ member, fromNow }) {
    const cursor = this.#cursor(member);
    if (!cursor.joined && fromNow) {
      cursor.hiddenSeq = cursor.startSeq = cursor.deliveredSeq = cursor.readSeq = this.messages.length;
      cursor.marks.clear();
    }
    Object.assign(cursor, { joined: true, left: false });
    return { cursor: this.view(member) };
  }

  leaveRoom({ member }) {
    Object.assign(this.#cursor(member), { joined: false, left: true });
    return { cursor: this.view(member) };
  }

  deleteMessage({ seq }) {
    if (seq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    const going = [seq, ...this.#editsOf(seq)].filter(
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
    if (!dryRun) this.cursors.delete(member);
    const seqs = this.messages.filter(({ sender }) => sender === member).map(({ seq }) => seq);
    return this.eraseMessages({ seqs, dryRun });
  }

  trimRoom({ throughSeq, beforeMs, dryRun }) {
    if (throughSeq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    const going = this.visible().filter(({ seq, epochMs }) => seq <= throughSeq || epochMs < beforeMs);
    const trimmedBytes = bytesOf(
      going.filter(({ seq }) => !this.erased.has(seq)).map(({ seq }) => this.messages[seq - 1]),
    );
    if (!dryRun) {
      this.firstSeq += going.length;
      this.trimmedBytes += trimmedBytes;
      this.eraseMessages({ seqs: going.map(({ seq }) => seq) });
    }
    return { room: this.counters(), trimmedCount: going.length, trimmedBytes };
  }

  updateRoom({ metadata, bytesCliff, msgsCliff }) {
    if (metadata) this.metadata = metadata;
    if (bytesCliff !== undefined) this.bytesCliff = bytesCliff || BYTES_CLIFF;
    if (msgsCliff !== undefined) this.msgsCliff = msgsCliff || MSGS_CLIFF;
    return { room: this.counters() };
  }

  closeRoom() {
    this.closed = true;
    return { room: this.counters() };
  }

  reopenRoom() {
    this.closed = false;
    return { room: this.counters() };
  }

  fetch({ afterSeq, beforeSeq, sinceMs, untilMs, skipDeleted, limit, newestFirst }) {
    const within = this.fetched()
      .filter(({ seq }) => seq > afterSeq && (beforeSeq === 0 || seq < beforeSeq))
      .filter(({ epochMs }) => epochMs >= sinceMs && (untilMs === 0 || epochMs < untilMs))
      .filter(({ deleted }) => !(deleted && skipDeleted));
    const messages = (newestFirst ? within.reverse() : within).slice(0, limit);
    return { messages, hasMore: within.length > limit, headSeq: this.messages.length };
  }

  backlog({ member, device }) {
    const at = this.#delivered(member, device);
    const { hiddenSeq } = this.#cursor(member);
    const hidden = { deleted: true, sender: "", body: Buffer.alloc(0), replacesSeq: 0 };
    const asSeen = (one) =>
      one.replacesSeq > 0 && one.replacesSeq <= hiddenSeq ? { ...one, ...hidden } : one;
    const deletedSeqs = [...this.tombstones]
      .filter(([seq, head]) => seq >= this.firstSeq && seq > hiddenSeq && seq <= at && at <= head)
      .map(([seq]) => seq);
    const trims = at < this.firstSeq - 1 ? [this.firstSeq - 1] : [];
    return {
      messages: this.visible()
        .filter(({ seq }) => seq > at)
        .map(asSeen),
      deletedSeqs,
      trims,
    };
  }

  counters() {
    const { closed, bodyBytes, metadata, bytesCliff, msgsCliff, createdMs } = this;
    const lastMessageMs = this.messages.findLast(({ silent }) => !silent)?.epochMs ?? 0;
    const { firstSeq, trimmedBytes, erasedBytes } = this;
    const deletedCount = this.visible().filter(({ deleted }) => deleted).length;
    const counts = {
      bodyBytes,
      headSeq: this.messages.length,
      deletedCount,
      firstSeq,
      trimmedBytes,
      erasedBytes,
    };
    return { closed, metadata, bytesCliff, msgsCliff, createdMs, lastMessageMs, ...counts };
  }

  conversation(name, member) {
    const { hiddenSeq } = this.#cursor(member);
    const last = this.fetched().findLast(
      ({ seq, silent, deleted }) => seq > hiddenSeq && !silent && !deleted,
    );
    const lastMessage = last && { ...last, body: this.messages[(last.editedSeq || last.seq) - 1].body };
    return { room: { name, ...this.counters() }, cursor: this.view(member), lastMessage };
  }

  fetched() {
    const editedSeqOf = (seq) => this.#editsOf(seq).findLast((edit) => !this.tombstones.has(edit)) ?? 0;
    return this.visible().map((message) => ({ ...message, editedSeq: editedSeqOf(message.seq) }));
  }

  visible() {
    return this.messages.slice(this.firstSeq - 1).map(({ key, body, ...shown }) => {
      if (this.erased.has(shown.seq)) shown.sender = "";
      const deleted = this.tombstones.has(shown.seq);
      return { ...shown, deleted, body: deleted ? Buffer.alloc(0) : body };
    });
  }

  view(member) {
    const { deliveredSeq, readSeq, left } = this.#cursor(member);
    const unread = this.visible().filter(({ seq, deleted }) => seq > readSeq && !deleted && !left);
    const badge = Math.min(
      BADGE_MAX,
      unread.filter(({ silent, sender }) => !silent && sender !== member).length,
    );
    return { member, deliveredSeq, readSeq, unread: unread.length, badge };
  }

  #isGone(seq) {
    return seq < this.firstSeq || this.erased.has(seq);
  }

  #editsOf(original) {
    return this.messages.filter(({ replacesSeq }) => replacesSeq === original).map(({ seq }) => seq);
  }

  #delivered(member, device) {
    const { deliveredSeq, startSeq, marks } = this.#cursor(member);
    return device ? (marks.get(device) ?? startSeq) : deliveredSeq;
  }

  #cursor(member) {
    const start = { deliveredSeq: this.openedSeq, readSeq: this.openedSeq, startSeq: this.openedSeq };
    if (!this.cursors.has(member))
      this.cursors.set(member, { ...start, hiddenSeq: 0, marks: new Map(), joined: false });
    return this.cursors.get(member);
  }
}
