// What a messenger does, as calls to chat-store. It keeps nothing, so any number of copies can run, and restart.

const KIND = { text: 1, reaction: 2 };
const PAGE_SIZE = 50;

/** The user may not do this. */
export class NotAllowed extends Error {}

/** One user's calls. chat-store lets a back end speak for anyone, so membership is checked here. */
export class Messenger {
  #chat;
  #member;

  constructor(chat, member) {
    this.#chat = chat;
    this.#member = member;
  }

  async start(room, { title, members = [] }) {
    await this.#chat.openRoom({ room, members: [...new Set([this.#member, ...members])], metadata: title });
  }

  async rename(room, { title }) {
    await this.#requireMember(room);
    await this.#chat.updateRoom({ room, metadata: title });
  }

  /** The latest conversations, newest first. */
  async conversations() {
    const list = [];
    const request = { member: this.#member, pageSize: PAGE_SIZE };
    for await (const { room, cursor, lastMessage } of this.#chat.listConversations(request)) {
      const last = lastMessage && (await this.#asEdited(room.name, lastMessage));
      if (list.push({ room: room.name, title: `${room.metadata}`, badge: cursor.badge, last }) === PAGE_SIZE)
        break;
    }
    return list;
  }

  /** A page of history, newest first. `before` in the answer asks for the next one. */
  async history(room, before) {
    await this.#requireMember(room);
    const request = { room, beforeSeq: before, limit: PAGE_SIZE, newestFirst: true, skipDeleted: true };
    const { messages, hasMore } = await this.#chat.fetch(request);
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
    await this.#requireMember(room);
    const message = await this.#message(room, seq);
    if (message?.sender !== this.#member) throw new NotAllowed("only its sender may delete a message");
    await this.#chat.deleteMessage({ room, seq });
  }

  async receipt(room, { device, delivered, read }) {
    await this.#requireMember(room);
    await this.#chat.ack({ room, member: this.#member, device, deliveredSeq: delivered, readSeq: read });
  }

  /** All that a device has missed, and then what happens. A message comes again until the device sends a receipt. */
  async *events(device, signal) {
    const request = { member: this.#member, device, withState: true };
    for await (const event of this.#chat.inbox(request, { ack: "manual", signal })) {
      if (event.type === "message") {
        const { room, replacesSeq } = event;
        yield replacesSeq
          ? { type: "edit", room, of: replacesSeq, ...shown(event) }
          : { type: "message", room, ...shown(event) };
      } else if (event.type === "cursor") {
        const { room, member, joined, deliveredSeq, readSeq, badge } = event.cursor;
        const own = member === this.#member && { badge };
        yield { type: "member", room, member, joined, delivered: deliveredSeq, read: readSeq, ...own };
      } else if (event.type === "room") {
        yield { type: "title", room: event.room.name, title: `${event.room.metadata}` };
      } else yield event;
    }
  }

  signOut(device) {
    return this.#chat.forgetDevice({ member: this.#member, device });
  }

  async #append(room, idempotencyKey, content) {
    await this.#requireMember(room);
    const { seq } = await this.#chat.append({ room, sender: this.#member, idempotencyKey, ...content });
    return { seq };
  }

  /** An ack of nothing writes nothing, and gives the member's cursor. */
  async #requireMember(room) {
    const { cursor } = await this.#chat.ack({ room, member: this.#member });
    if (!cursor.joined) throw new NotAllowed("you are not in this conversation");
  }

  async #asEdited(room, message) {
    const edit = message.editedSeq > 0 ? await this.#message(room, message.editedSeq) : undefined;
    return edit && !edit.deleted
      ? { ...shown({ ...message, body: edit.body }), edited: true }
      : shown(message);
  }

  async #message(room, seq) {
    return (await this.#chat.fetch({ room, afterSeq: seq - 1, beforeSeq: seq + 1 })).messages[0];
  }
}

function shown({ seq, sender, epochMs, body }) {
  return { seq, sender, epochMs, ...JSON.parse(body) };
}
