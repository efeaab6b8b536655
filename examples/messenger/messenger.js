// What a messenger does, as calls to chat-store. It keeps nothing, so any number of copies can run, and restart.
// Each call gets `user`, which is `chat.as(name)`, so chat-store itself refuses what that user may not do or see.

import { randomUUID } from "node:crypto";

const TEXT = 1;
const PAGE_SIZE = 30;
const SHOWN_BYTES_MAX = 16 * 1024;
const DAY_MS = 24 * 60 * 60 * 1000;

export const messenger = (chat) => ({
  /** The room's name begins with its folder, by which `conversations` filters. The store trims it to `keepDays`. */
  async start(user, { title, members, work, keepDays }) {
    const room = `${work ? "work" : "home"}-${randomUUID()}`;
    await chat.openRoom({
      room,
      members: [...new Set([user.member].concat(members ?? []))],
      metadata: title,
      retentionMs: keepDays && keepDays * DAY_MS,
    });
    return { room };
  },

  leave: (user, { room }) => user.leaveRoom({ room }),
  mute: (user, { room, muted }) => user.updateMember({ room, muted }),
  badge: async (user) => (await user.getBadges())[0],

  /** One page, by latest activity. `next` in the answer is the `page` that follows. */
  async conversations(user, { prefix, unreadOnly, page }) {
    const request = { prefix, unreadOnly, pageSize: PAGE_SIZE, pageToken: page };
    const { items: conversations, nextPageToken } = await user.listConversations(request).page();
    const items = conversations.map(({ room, cursor: { badge, mentionCount, muted }, lastMessage }) => ({
      ...shownRoom(room),
      badge,
      mentionCount,
      muted,
      last: lastMessage && shownMessage(lastMessage),
    }));
    return { items, next: nextPageToken || undefined };
  },

  /** One page of the timeline or of a thread, newest first, with the edits, reactions and reply counts in place. */
  async messages(user, { room, parentSeq, page }) {
    const request = { room, timeline: true, parentSeq, beforeSeq: page, limit: PAGE_SIZE, newestFirst: true };
    const { messages, hasMore, headSeq } = await user.fetch(request);
    const next = hasMore ? messages.at(-1).seq : undefined;
    // A thread ends in the message that began it, unless that is trimmed or hidden.
    if (parentSeq && !next) {
      const range = { room, timeline: true, afterSeq: parentSeq - 1, beforeSeq: parentSeq + 1 };
      messages.push(...(await user.fetch(range)).messages);
    }
    return { items: messages.map(shownMessage), next, headSeq };
  },

  /** A message, a reply or an edit. `key` comes from the device, so a request that it repeats is stored once. */
  send(user, { room, text, key, parentSeq, replacesSeq }) {
    const mentions = typeof text === "string" ? text.match(/(?<=(^|\s)@)[\p{L}\p{N}_-]{1,64}/gu) : null;
    const message = { room, kind: TEXT, body: text, mentions: mentions ?? [], parentSeq, replacesSeq };
    return user.append({ ...message, idempotencyKey: key });
  },

  react: (user, { room, reactsToSeq, text }) => user.append({ room, kind: TEXT, body: text, reactsToSeq }),
  /** Takes back a message, or a reaction by its `ownSeq`. */
  remove: (user, { room, seq }) => user.deleteMessage({ room, seq }),
  typing: (user, { room }) => user.signal({ room, body: JSON.stringify({ typing: true }) }),
  receipt: (user, { room, device, deliveredSeq, readSeq }) =>
    user.ack({ room, device, deliveredSeq, readSeq }),

  /** What a device has missed, and then what happens. A new device starts at what the user has not read. */
  async *events(user, { device }, signal) {
    const request = { device, fromRead: true, withState: true };
    for await (const event of user.inbox(request, { ack: "manual", signal })) {
      if (event.type === "room") yield { type: "room", ...shownRoom(event.room) };
      else if (event.type === "cursor") yield { type: "member", ...shownMember(event.cursor) };
      else yield { ...event, body: undefined, text: event.body && textOf(event.body) };
    }
  },

  devices: (user) => user.listDevices().page(),
  signOut: (user, { device }) => user.forgetDevice({ device }),

  /** All that the store has of the user. Bodies are in base64, since they need not be text. */
  async *export({ member }, _, signal) {
    for await (const { room, messages, cursor, devices } of chat.exportMember({ member }, { signal })) {
      for (const message of messages) yield { room, ...message, body: message.body.toString("base64") };
      if (cursor) yield { ...cursor, metadata: cursor.metadata.toString("base64") };
      yield* devices;
    }
  },
});

/** Another program may have stored any bytes. Those that are not UTF-8 become U+FFFD. */
const textOf = (bytes) => bytes.toString("utf8", 0, SHOWN_BYTES_MAX);

function shownRoom({ name, metadata, retentionMs }) {
  return { room: name, title: textOf(metadata), keepDays: retentionMs / DAY_MS };
}

function shownMember({ room, member, joined, muted, readSeq }) {
  return { room, member, joined, muted, readSeq };
}

function shownMessage({ body, reactions, ...message }) {
  return {
    ...message,
    text: textOf(body),
    reactions: reactions.map(({ body, count, ownSeq }) => ({ text: textOf(body), count, ownSeq })),
  };
}
