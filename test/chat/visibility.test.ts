// Random joins, leaves, edits, replies, reactions, trims and destroys. After each, every call that can be made for a
// member must show just what a simple model lets it see. Streams stay open throughout, and race with the changes.
import fc from "fast-check";
import { describe, expect } from "vitest";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, follow, message } from "./support.js";

const MEMBERS = ["ann", "bob", "cat"];
const who = fc.constantFrom(...MEMBERS);
const step = (weight, name, fields = {}) => ({
  weight,
  arbitrary: fc.record({ name: fc.constant(name), pick: fc.nat(), ...fields }),
});
const scripts = fc.array(
  fc.oneof(
    step(5, "append", { mentions: fc.subarray(MEMBERS) }),
    step(3, "edit", { mentions: fc.subarray(MEMBERS) }),
    step(3, "reply", { mentions: fc.subarray(MEMBERS) }),
    step(3, "react"),
    step(5, "join", { who, fromNow: fc.boolean(), showHistory: fc.constantFrom(false, false, false, true) }),
    step(3, "leave", { who }),
    step(3, "delete"),
    step(1, "trim"),
    step(1, "destroy", { founders: fc.subarray(MEMBERS) }),
  ),
  { minLength: 40, maxLength: 40 },
);

/** One room name. Every body is unique, so a body that is shown says which message it came from. */
class Model {
  head = 0;

  constructor(chat, room) {
    Object.assign(this, { chat, room });
  }

  async open(founders) {
    await this.chat.openRoom({ room: this.room, members: founders.map((name) => this.named(name)) });
    this.membersOnly = founders.length > 0;
    this.messages = [];
    this.standing = new Map(founders.map((name) => [name, { joined: true, hidden: 0 }]));
  }

  named(name) {
    return `${name} of ${this.room}`;
  }

  /** A message's `subject` is the one that it is hidden and trimmed with. */
  async append({ mentions = [] } = {}, links = {}) {
    const seq = ++this.head;
    const body = `${this.room} ${seq}`;
    await this.chat.append(
      message(this.room, body, {
        sender: "bot",
        mentions: mentions.map((name) => this.named(name)),
        ...links,
      }),
    );
    this.messages.push({
      seq,
      body,
      mentions,
      ...links,
      subject: links.replacesSeq ?? links.reactsToSeq ?? seq,
    });
  }

  edit(given) {
    return this.append(given, { replacesSeq: this.picked(given, this.originals)?.seq });
  }

  /** A reply to a reply joins the same thread, so only the first message of a thread is named. */
  reply(given) {
    const firsts = this.originals.filter(({ parentSeq }) => !parentSeq);
    return this.append(given, { parentSeq: this.picked(given, firsts)?.seq });
  }

  react(given) {
    return this.append(given, { reactsToSeq: this.picked(given, this.originals)?.seq });
  }

  get originals() {
    return this.messages.filter(({ seq, subject }) => seq === subject);
  }

  async join({ who, fromNow, showHistory }) {
    await this.chat.joinRoom({ room: this.room, member: this.named(who), fromNow, showHistory });
    const { joined, hidden = 0 } = this.standing.get(who) ?? {};
    this.standing.set(who, {
      joined: true,
      hidden: showHistory ? 0 : fromNow && !joined ? this.head : hidden,
    });
  }

  async leave({ who }) {
    await this.chat.leaveRoom({ room: this.room, member: this.named(who) });
    this.standing.set(who, { ...this.standing.get(who), joined: false });
  }

  async delete(given) {
    const { seq } = this.picked(given) ?? {};
    if (seq) await this.chat.deleteMessage({ room: this.room, seq });
    this.messages = this.messages.filter((one) => one.seq !== seq && one.replacesSeq !== seq);
  }

  async trim(given) {
    const { seq: throughSeq = 0 } = this.picked(given) ?? {};
    if (throughSeq) await this.chat.trimRoom({ room: this.room, throughSeq });
    this.messages = this.messages.filter(({ subject }) => subject > throughSeq);
  }

  async destroy({ founders }) {
    await this.chat.destroyRoom({ room: this.room });
    await this.open(founders);
  }

  picked({ pick }, among = this.messages) {
    return among[pick % among.length];
  }

  /** The messages that a subscription shows, or undefined if it is refused. */
  visibleTo(name) {
    const { joined = !this.membersOnly, hidden = 0 } = this.standing.get(name) ?? {};
    return joined ? this.messages.filter(({ subject }) => subject > hidden) : undefined;
  }
}

const shown = (messages) =>
  messages
    .flatMap((one) => [one, ...one.reactions])
    .map(({ body }) => body.toString())
    .filter(Boolean);
const reasonOf = (error) => error.reason ?? error;

async function backlog(stream) {
  const followed = follow(stream);
  const refusal = await Promise.race([
    followed.ended,
    followed.caughtUp().then(
      () => undefined,
      () => followed.ended,
    ),
  ]);
  followed.cancel();
  return refusal ? reasonOf(refusal) : shown(followed.messages());
}

/** What each call shows a member now, beside what it should. */
async function expectCalls(chat, model, name) {
  const [room, member] = [model.room, model.named(name)];
  const visible = model.visibleTo(name);
  const bodies = visible?.map(({ body }) => body);
  const joined = model.standing.get(name)?.joined;
  const fetched = (more) =>
    chat.fetch({ room, asMember: member, ...more }).then(({ messages }) => shown(messages), reasonOf);
  const originals = visible?.filter(({ seq, subject }) => seq === subject) ?? [];
  const versionsOf = ({ seq }) => visible.filter((one) => one.seq === seq || one.replacesSeq === seq);
  const asShown = (one) => [
    versionsOf(one).at(-1).body,
    ...visible
      .filter(({ reactsToSeq }) => reactsToSeq === one.seq)
      .map(({ body }) => body)
      .sort(),
  ];
  const expectedThread = (seq) =>
    joined ? originals.filter(({ parentSeq }) => parentSeq === seq).flatMap(asShown) : "NOT_A_MEMBER";
  const parentSeq = model.messages.findLast((one) => one.parentSeq)?.parentSeq;
  const { conversations } = await chat.listConversations({ member });
  const readSeq = conversations[0]?.cursor.readSeq;
  const unreadMentions = visible?.filter(({ seq, mentions }) => seq > readSeq && mentions.includes(name));

  expect({
    subscribe: await backlog(chat.subscribe({ room, member, afterSeq: 0 })),
    fetch: await fetched({}),
    newestFirst: await fetched({ newestFirst: true, skipDeleted: true }),
    timeline: await fetched({ timeline: true }),
    thread: await fetched({ timeline: true, parentSeq }),
    previews: conversations.map(({ lastMessage }) => lastMessage?.body.toString()),
    mentionCounts: conversations.map(({ cursor }) => cursor.mentionCount),
  }).toEqual({
    subscribe: bodies ?? "NOT_A_MEMBER",
    fetch: joined ? bodies : "NOT_A_MEMBER",
    newestFirst: joined ? bodies.toReversed() : "NOT_A_MEMBER",
    timeline: expectedThread(undefined),
    thread: expectedThread(parentSeq),
    previews: joined ? [originals.map(asShown).at(-1)?.[0]] : [],
    mentionCounts: joined ? [new Set(unreadMentions.map(({ subject }) => subject)).size] : [],
  });
  const inbox = await backlog(chat.subscribeInbox({ member, device: "tablet" }));
  expect(joined ? bodies : []).toEqual(expect.arrayContaining(inbox));
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true });

  test.for([1, 2, 3, 4, 5, 6])("no call for a member shows what it may not see (seed %i)", async (seed) => {
    const { here, there } = shared;
    const [script] = fc.sample(scripts, { seed, numRuns: 1 });
    const model = new Model(here, `room ${seed}`);
    await model.open(seed % 2 ? ["ann"] : []);
    const readers = MEMBERS.map((name) => ({
      name,
      everVisible: new Set(),
      streams: [follow(there.subscribeInbox({ member: model.named(name), withState: true }))],
    }));

    for (const [at, one] of script.entries()) {
      await model[one.name](one);
      for (const { name, everVisible, streams } of readers) {
        for (const { body } of model.visibleTo(name) ?? []) everVisible.add(body);
        if (at % 8 === 0)
          streams.push(follow(there.subscribe({ room: model.room, member: model.named(name) })));
        // In between, steps follow each other with no pause, so that the streams fall behind.
        if (at % 3 === 0) await expectCalls(there, model, name);
      }
    }

    for (const who of MEMBERS) await model.join({ who, fromNow: true });
    await model.append();
    const last = model.messages.at(-1).body;
    for (const { everVisible, streams } of readers) {
      await expect.poll(() => shown(streams[0].messages())).toContain(last);
      const leaked = streams
        .flatMap(({ messages }) => shown(messages()))
        .filter((body) => !everVisible.has(body));
      expect(new Set(leaked)).toEqual(new Set([last]));
      const toldOf = streams
        .flatMap(({ frames }) => frames.flatMap(({ deletions }) => deletions))
        .map(({ seq }) => `${model.room} ${seq}`);
      expect(toldOf.filter((body) => !everVisible.has(body))).toEqual([]);
      for (const stream of streams) stream.cancel();
    }
  });
});
