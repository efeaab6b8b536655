// What a messenger does, as calls to chat-store. It keeps nothing, so any number of copies can run, and restart.

const KIND = { text: 1, reaction: 2 };
const PAGE_SIZE = 50;

/** One user's calls. Through `chat.as`, chat-store itself refuses what the user may not do or see. */
export class Messenger {
  #chat;
  #user;

  constructor(chat, member) {
    this.#chat = chat;
    this.#user = chat.as(member);
  }

  async start(room, { title, members = [] }) {
    await this.#chat.openRoom({
      room,
      members: [...new Set([this.#user.member, ...members])],
      metadata: title,
    });
  }

  /** Any member may add another, who sees nothing from before. */
  async invite(room, member) {
    await this.#user.getRoom({ room });
    await this.#chat.joinRoom({ room, member, fromNow: true });
  }

  async leave(room) {
    await this.#user.leaveRoom({ room });
  }

  async rename(room, { title }) {
    await this.#user.getRoom({ room });
    await this.#chat.updateRoom({ room, metadata: title });
  }

  /** The latest conversations, newest first. */
  async conversations() {
    const list = [];
    for await (const { room, cursor, lastMessage } of this.#user.listConversations({ pageSize: PAGE_SIZE })) {
      const last = lastMessage && shown(lastMessage);
      if (list.push({ room: room.name, title: `${room.metadata}`, badge: cursor.badge, last }) === PAGE_SIZE)
        break;
    }
    return list;
  }

  /** A page of history, newest first. `before` in the answer asks for the next one. */
  async history(room, before) {
    const request = { room, beforeSeq: before, limit: PAGE_SIZE, newestFirst: true, skipDeleted: true };
    const { messages, hasMore } = await this.#user.fetch(request);
    const originals = messages.filter(({ replacesSeq }) => replacesSeq === 0);
    return {
      messages: await Promise.all(originals.map((message) => this.#asEdited(room, message))),
      before: hasMore ? messages.at(-1)?.seq : undefined,
    };
  }

  /** `key` comes from the device, so that a request which it repeats is stored once. */
  send(room, { text, key }) {
    return this.#append(room, key, { kind: KIND.text, body: JSON.stringify({ text }) });
  }

  edit(room, seq, { text, key }) {
    return this.#append(room, key, { kind: KIND.text, body: JSON.stringify({ text }), replacesSeq: seq });
  }

  react(room, seq, { emoji, key }) {
    return this.#append(room, key, {
      kind: KIND.reaction,
      body: JSON.stringify({ emoji, to: seq }),
      silent: true,
    });
  }

  async remove(room, seq) {
    await this.#user.deleteMessage({ room, seq });
  }

  async receipt(room, { device, delivered, read }) {
    await this.#user.ack({ room, device, deliveredSeq: delivered, readSeq: read });
  }

  /** All that a device has missed, and then what happens. A message comes again until the device sends a receipt. */
  async *events(device, signal) {
    const request = { device, withState: true };
    for await (const event of this.#user.inbox(request, { ack: "manual", signal })) {
      if (event.type === "message") {
        const { room, replacesSeq } = event;
        yield replacesSeq
          ? { type: "edit", room, of: replacesSeq, ...shown(event) }
          : { type: "message", room, ...shown(event) };
      } else if (event.type === "cursor") {
        const { room, member, joined, deliveredSeq, readSeq, badge } = event.cursor;
        const own = member === this.#user.member && { badge };
        yield { type: "member", room, member, joined, delivered: deliveredSeq, read: readSeq, ...own };
      } else if (event.type === "room") {
        yield { type: "title", room: event.room.name, title: `${event.room.metadata}` };
      } else {
        // `left` too comes again until the device sends a receipt, with no seqs.
        yield event;
      }
    }
  }

  signOut(device) {
    return this.#user.forgetDevice({ device });
  }

  async #append(room, idempotencyKey, content) {
    const { seq } = await this.#user.append({ room, idempotencyKey, ...content });
    return { seq };
  }

  async #asEdited(room, message) {
    const { editedSeq } = message;
    if (editedSeq === 0) return shown(message);
    const range = { room, afterSeq: editedSeq - 1, beforeSeq: editedSeq + 1, skipDeleted: true };
    const [edit = message] = (await this.#user.fetch(range)).messages;
    return shown({ ...message, body: edit.body });
  }
}

function shown({ seq, sender, epochMs, editedSeq, body }) {
  return { seq, sender, epochMs, ...(editedSeq > 0 && { edited: true }), ...JSON.parse(body) };
}
