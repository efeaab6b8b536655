import type * as client from "@postroom/client";
import type { WebConf } from "../conf.js";
import type { Page } from "../protocol/common.js";
import type { Message, MessagePage, Place, View } from "../protocol/rooms.js";
import { bodyOf } from "./room-body.js";

/** The store ends a page early at a large message. This many of its pages go to fill one of ours. */
const FETCHES_MAX = 4;
const LOG: View = { log: true, parentSeq: 0 };
const TIMELINE: View = { log: false, parentSeq: 0 };
const NOTHING: Page<Message> = { items: [], more: false };

type Range = Pick<
  Parameters<client.ChatClient["fetch"]>[0],
  "afterSeq" | "beforeSeq" | "sinceMs" | "newestFirst"
>;

/** Reads a room's messages for one request. */
export class RoomHistory {
  readonly #chat: client.ChatClient;
  readonly #room: string;
  readonly #conf: WebConf;

  constructor(chat: client.ChatClient, room: string, conf: WebConf) {
    this.#chat = chat;
    this.#room = room;
    this.#conf = conf;
  }

  /** Undefined if the view has no such message. */
  async message(seq: number, view = LOG): Promise<client.Message | undefined> {
    if (seq === 0) return undefined;
    return (await this.#fetch(view, { afterSeq: seq - 1, beforeSeq: seq + 1 }, 1)).messages[0];
  }

  /** Only the log has edits and reactions, and a reply is in its thread. */
  async placeOfSeq(view: View, seq: number): Promise<Place> {
    const message = view.log ? undefined : await this.message(seq);
    if (!message || seq === view.parentSeq) return { ...view, seq };
    if (message.replacesSeq || message.reactsToSeq) return { ...LOG, seq };
    return { log: false, parentSeq: message.parentSeq, seq };
  }

  /** The view's first message from that time on, or else its end. */
  async placeOfTime(view: View, sinceMs: number): Promise<Place> {
    const { messages, headSeq } = await this.#fetch(view, { sinceMs }, 1);
    return { ...view, seq: messages[0]?.seq ?? headSeq };
  }

  async around(place: Place): Promise<Omit<MessagePage, "room">> {
    const { parentSeq, seq = parentSeq ? 0 : undefined } = place;
    const [older, newer] = await Promise.all([
      this.#page(place, { beforeSeq: seq === undefined ? 0 : seq + 1, newestFirst: true }),
      seq === undefined ? NOTHING : this.#page(place, { afterSeq: seq }),
    ]);
    const replies = [...older.items.toReversed(), ...newer.items];
    // The store takes any message of a thread for its first.
    const rootSeq = parentSeq && (replies[0]?.parentSeq ?? parentSeq);
    const root = await this.message(rootSeq, TIMELINE);
    return {
      place: { ...place, parentSeq: rootSeq },
      messages: root ? [this.#shown(root), ...replies] : replies,
      hasOlder: older.more,
      hasNewer: newer.more,
    };
  }

  async #page(view: View, range: Range): Promise<Page<Message>> {
    const items: Message[] = [];
    let more = true;
    for (let fetches = 0; more && fetches < FETCHES_MAX && items.length < this.#conf.page_size; fetches++) {
      const last = items.at(-1);
      const rest = last && (range.newestFirst ? { beforeSeq: last.seq } : { afterSeq: last.seq });
      const page = await this.#fetch(view, { ...range, ...rest }, this.#conf.page_size - items.length);
      items.push(...page.messages.map((message) => this.#shown(message)));
      more = page.hasMore;
    }
    return { items, more };
  }

  #fetch({ log, parentSeq }: View, range: Range, limit: number): ReturnType<client.ChatClient["fetch"]> {
    return this.#chat.fetch({ room: this.#room, timeline: !log, parentSeq, limit, ...range });
  }

  #shown(message: client.Message): Message {
    return {
      ...message,
      body: bodyOf(message.body, this.#conf.preview_bytes),
      reactions: message.reactions.map(({ body, count }) => ({ text: bodyOf(body).text, count })),
    };
  }
}
