import type { Refusal } from "@postroom/shared/refusal";
import { compareText } from "@postroom/shared/text";
import { sameRoom } from "../read/existing-room.js";
import { intactMessages } from "../read/intact-messages.js";
import { outermost } from "../read/list-rooms.js";
import { mentionBytes } from "../read/weights.js";
import type { ChatMessage } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { rereading } from "../storage/outdated-view.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Span } from "../storage/traces.js";

const ROOMS_PER_LISTING = 256;
const SPANS_PER_LISTING = 256;
/** A step reads no more, whoever sent them. */
const MESSAGES_PER_STEP = 1000;
/** A message's numbers and tags on the wire, at most. */
const MESSAGE_BYTES = 64;

/** By name, a page at a time: the rooms under `prefixes` that may hold something of a member. */
export async function* roomsOfMember(
  { traces }: ChatStorage,
  member: string,
  prefixes: readonly string[],
  afterRoom = "",
): AsyncGenerator<string[], void> {
  for (let after: string | undefined = afterRoom; after !== undefined; ) {
    const from: string = after;
    const lists = outermost(prefixes).map((prefix) => traces.rooms(member, prefix, from, ROOMS_PER_LISTING));
    const names = (await Promise.all(lists)).flat().sort(compareText).slice(0, ROOMS_PER_LISTING);
    if (names.length > 0) yield names;
    after = names[ROOMS_PER_LISTING - 1];
  }
}

export interface WalkStep {
  /** The view that was read. */
  readonly room: RoomView;
  /** Deleted ones too. */
  readonly sent: ChatMessage[];
  /** The seqs of others' messages that mention the member. */
  readonly mentionSeqs: number[];
  /** The step ends at a damaged message, which may be the member's. */
  readonly damage: Refusal | undefined;
  /** Until this is called, the next step is the same one again. */
  advance(): void;
}

/** Reads what one room holds of a member, in order and up to the head that it had at the start. */
export class MemberWalk {
  readonly #storage: ChatStorage;
  readonly #member: string;
  readonly #name: string;
  readonly #state: RoomState;
  #afterSeq: number;
  /** The listed spans that are not read to their ends yet. */
  #spans: Span[] = [];
  /** No span that is not listed yet has a seq through this one. */
  #listedSeq: number;

  constructor(storage: ChatStorage, member: string, { name, state }: RoomView) {
    this.#storage = storage;
    this.#member = member;
    this.#name = name;
    this.#state = state;
    this.#afterSeq = state.firstSeq - 1;
    this.#listedSeq = this.#afterSeq;
  }

  get done(): boolean {
    return this.#afterSeq >= this.#state.headSeq;
  }

  /** Reads about `bytesMax`, and at least one message. ROOM_NOT_FOUND says that the room has been destroyed. */
  step(bytesMax: number): Promise<WalkStep> {
    return rereading(async () => {
      const room = await sameRoom(this.#storage, this.#name, this.#state);
      if (this.#spans.length === 0) await this.#listSpans(room);
      const { messages, damage, lastSeq } = await this.#read(room, bytesMax);
      const member = this.#member;
      return {
        room,
        sent: messages.filter(({ sender }) => sender === member),
        mentionSeqs: messages
          .filter(({ sender, mentions }) => sender !== member && mentions.includes(member))
          .map(({ seq }) => seq),
        damage,
        advance: () => {
          this.#afterSeq = lastSeq;
          this.#spans = this.#spans.filter(({ toSeq }) => toSeq > lastSeq);
        },
      };
    });
  }

  async #listSpans(room: RoomView): Promise<void> {
    const listed = await this.#storage.traces.spans(this.#member, room, this.#afterSeq, SPANS_PER_LISTING);
    this.#listedSeq = listed[SPANS_PER_LISTING - 1]?.toSeq ?? this.#state.headSeq;
    for (const { fromSeq, toSeq } of listed) {
      const adjoining = this.#spans.at(-1)?.toSeq === fromSeq - 1 ? this.#spans.pop() : undefined;
      this.#spans.push({ fromSeq: adjoining?.fromSeq ?? fromSeq, toSeq });
    }
  }

  async #read(
    room: RoomView,
    bytesMax: number,
  ): Promise<{ messages: ChatMessage[]; damage?: Refusal; lastSeq: number }> {
    const messages: ChatMessage[] = [];
    let bytes = 0;
    for (const span of this.#spans) {
      const fromSeq = Math.max(span.fromSeq, this.#afterSeq + 1, room.state.firstSeq);
      const toSeq = Math.min(span.toSeq, this.#state.headSeq);
      if (fromSeq > toSeq) continue;
      const { messages: page, damage } = await intactMessages(
        (lastSeq) => room.messages(fromSeq, lastSeq, bytesMax - bytes),
        fromSeq,
        Math.min(toSeq, fromSeq + MESSAGES_PER_STEP - messages.length - 1),
      );
      for (const message of page) {
        bytes +=
          MESSAGE_BYTES + Buffer.byteLength(message.sender) + message.body.length + mentionBytes(message);
        if (bytes > bytesMax && messages.length > 0) return { messages, lastSeq: message.seq - 1 };
        messages.push(message);
      }
      const lastSeq = fromSeq + page.length - 1;
      if (damage && Number(damage.metadata.seq) === lastSeq + 1)
        return { messages, damage, lastSeq: lastSeq + 1 };
      if (lastSeq < toSeq || bytes >= bytesMax || messages.length >= MESSAGES_PER_STEP)
        return { messages, lastSeq };
    }
    return { messages, lastSeq: this.#listedSeq };
  }
}
