import { linkOf, ModelLog, NO_BODY, NO_LINKS, subjectOf } from "./model-log.js";

export const BYTES_CLIFF = 3000;
export const MSGS_CLIFF = 70;
export const DEVICES_MAX = 2;
export const BADGE_MAX = 12;
export const MEMBER_METADATA_BYTES_MAX = 4;

/** A room's settings and members, over its log. A method gives the answer, or the reason it is refused. */
export class ModelRoom extends ModelLog {
  closed = false;
  metadata = NO_BODY;
  bytesCliff = BYTES_CLIFF;
  msgsCliff = MSGS_CLIFF;
  retentionMs = 0;
  cursors = new Map();

  /** `devices` has each member's devices, and is shared by all rooms. `earlier` is a destroyed room of this name. */
  constructor(devices, membersOnly, earlier) {
    super(earlier);
    Object.assign(this, { devices, membersOnly });
  }

  /** Appends and deletions can be tried on it. */
  withCopyOfLog() {
    const log = { messages: [...this.messages], tombstones: new Map(this.tombstones) };
    return Object.assign(new ModelRoom(), this, log);
  }

  append(request) {
    const message = this.messageOf(request);
    const { expectedHead = this.messages.length } = request;
    const retried = this.answerToRetry(message);
    if (retried) return retried;
    if (this.cursors.get(message.sender)?.left) return "NOT_A_MEMBER";
    if (this.closed) return "ROOM_CLOSED";
    if (expectedHead !== this.messages.length) return "CHAT_RETRY";
    const ofTarget = this.answerOfTarget(message);
    if (ofTarget) return ofTarget;
    const heldBytes = this.bodyBytes - this.trimmedBytes - this.erasedBytes;
    if (heldBytes + message.body.length > this.bytesCliff) return "ROOM_BYTES_CLIFF";
    if (this.visible().length >= this.msgsCliff) return "ROOM_MSGS_CLIFF";
    if (this.isTargetFull(message)) return "LIMIT_REACHED";
    return { seq: this.messages.push(message), duplicate: false };
  }

  ack({ member, device, deliveredSeq, readSeq }) {
    const { left } = this.#cursor(member);
    if (!left && !this.mayRead(member)) return "NOT_A_MEMBER";
    if (Math.max(deliveredSeq, readSeq) > this.messages.length) return "SEQ_OUT_OF_RANGE";
    this.admit(member, device);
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
    if (device) this.devices.set(member, (this.devices.get(member) ?? new Set()).add(device));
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

  updateMember({ member, muted, metadata }) {
    const cursor = this.#cursor(member);
    if (!cursor.joined) return "NOT_A_MEMBER";
    Object.assign(cursor, { muted: muted ?? cursor.muted, metadata: metadata ?? cursor.metadata });
    return { cursor: this.view(member) };
  }

  listMembers({ asMember }) {
    if (asMember && !this.#cursor(asMember).joined) return "NOT_A_MEMBER";
    const cursors = [...this.cursors]
      .filter(([, { joined }]) => joined)
      .map(([member]) => this.view(member))
      .map((cursor) => (asMember && asMember !== cursor.member ? { ...cursor, muted: false } : cursor));
    return { cursors: cursors.sort((a, b) => Buffer.compare(Buffer.from(a.member), Buffer.from(b.member))) };
  }

  eraseMember(request) {
    if (!request.dryRun) this.cursors.delete(request.member);
    return super.eraseMember(request);
  }

  trimRoom(request) {
    if (request.throughSeq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    return { ...this.trim(request), room: this.counters() };
  }

  updateRoom({ metadata, expectedMetadata, bytesCliff, msgsCliff, retentionMs }) {
    if (expectedMetadata && !expectedMetadata.equals(this.metadata)) return "CHAT_RETRY";
    this.retentionMs = retentionMs ?? this.retentionMs;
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

  fetch({ afterSeq, beforeSeq, sinceMs, untilMs, skipDeleted, limit, newestFirst, ...view }) {
    const { timeline, parentSeq, asMember } = view;
    const { joined, hiddenSeq } = asMember ? this.#cursor(asMember) : { joined: true, hiddenSeq: 0 };
    if (!joined) return "NOT_A_MEMBER";
    if (parentSeq > this.messages.length) return "SEQ_OUT_OF_RANGE";
    const thread = parentSeq ? this.threadOf(parentSeq, Math.max(hiddenSeq, this.firstSeq - 1)) : 0;
    const within = (timeline || parentSeq ? this.timeline(thread, asMember) : this.fetched())
      .map((message) => asSeen(message, hiddenSeq))
      .filter(({ seq }) => seq > Math.max(afterSeq, hiddenSeq) && (beforeSeq === 0 || seq < beforeSeq))
      .filter(({ epochMs }) => epochMs >= sinceMs && (untilMs === 0 || epochMs < untilMs))
      .filter(({ deleted }) => !(deleted && skipDeleted));
    const messages = (newestFirst ? within.reverse() : within).slice(0, limit);
    return { messages, hasMore: within.length > limit, headSeq: this.messages.length };
  }

  backlog({ member, device }) {
    const at = this.#delivered(member, device);
    const { hiddenSeq } = this.#cursor(member);
    const deleted = [...this.tombstones]
      .filter(([seq, head]) => seq <= at && at <= head && this.isNoticeDue(member, seq))
      .map(([seq]) => this.messages[seq - 1]);
    const trims = at < this.firstSeq - 1 ? [this.firstSeq - 1] : [];
    return {
      messages: this.visible()
        .filter(({ seq }) => seq > at)
        .map((message) => asSeen(message, hiddenSeq)),
      deletedSeqs: deleted.map(({ seq }) => seq),
      deletions: deleted.filter(linkOf).map(({ seq, replacesSeq, parentSeq, reactsToSeq }) => ({
        seq,
        replacesSeq,
        parentSeq,
        reactsToSeq,
      })),
      trims,
    };
  }

  /** The notice that a trimmed or hidden message was deleted may come or not. */
  isNoticeDue(member, seq) {
    return seq >= this.firstSeq && subjectOf(this.messages[seq - 1]) > this.#cursor(member).hiddenSeq;
  }

  counters() {
    const { closed, bodyBytes, metadata, bytesCliff, msgsCliff, retentionMs, createdMs } = this;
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
    return { closed, metadata, bytesCliff, msgsCliff, retentionMs, createdMs, lastMessageMs, ...counts };
  }

  conversation(name, member) {
    const { hiddenSeq } = this.#cursor(member);
    const last = this.fetched().findLast(
      ({ seq, silent, deleted }) => seq > hiddenSeq && !silent && !deleted,
    );
    const lastMessage = last && this.edited(last);
    return { room: { name, ...this.counters() }, cursor: this.view(member), lastMessage };
  }

  view(member) {
    const { deliveredSeq, readSeq, left, hiddenSeq, muted, metadata } = this.#cursor(member);
    const unread = this.visible().filter(({ seq, deleted }) => seq > readSeq && !deleted && !left);
    const ofOthers = unread.filter((one) => one.sender !== member && subjectOf(one) > hiddenSeq);
    const count = (test) => Math.min(BADGE_MAX, new Set(ofOthers.filter(test).map(subjectOf)).size);
    const badge = count(({ silent, mentions }) => !silent || mentions.includes(member));
    const mentionCount = count(({ mentions }) => mentions.includes(member));
    return { member, deliveredSeq, readSeq, unread: unread.length, badge, mentionCount, muted, metadata };
  }

  #delivered(member, device) {
    const { deliveredSeq, startSeq, marks } = this.#cursor(member);
    return device ? (marks.get(device) ?? startSeq) : deliveredSeq;
  }

  #cursor(member) {
    const start = { deliveredSeq: this.openedSeq, readSeq: this.openedSeq, startSeq: this.openedSeq };
    if (!this.cursors.has(member))
      this.cursors.set(member, {
        ...start,
        hiddenSeq: 0,
        marks: new Map(),
        joined: false,
        muted: false,
        metadata: NO_BODY,
      });
    return this.cursors.get(member);
  }
}

/** An edit of or a reaction to a hidden message tells nothing. */
function asSeen(message, hiddenSeq) {
  if (subjectOf(message) > hiddenSeq) return message;
  return { ...message, ...NO_LINKS, deleted: true, sender: "", body: NO_BODY, mentions: [] };
}
