import { create, toBinary } from "@bufbuild/protobuf";
import { ConversationSchema } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../conf.js";
import { liveRoom } from "../read/existing-room.js";
import { historyPage } from "../read/history-page.js";
import type { JoinedRoom } from "../read/recent-rooms.js";
import type { Cursor, RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { wireCursor, wireRoom } from "../wire/forms.js";
import { frameOfMessages } from "../wire/message-frame.js";

/** About what a kept conversation takes in memory beside its bytes. */
const ENTRY_BYTES = 1024;

/** Encodes conversations. Between two lists few of a member's rooms change, so each is kept until its room does. */
export class Conversations {
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #kept: LRUCache<string, { readonly state: RoomState; readonly bytes: Uint8Array }>;

  constructor(storage: ChatStorage, conf: ChatConf) {
    this.#storage = storage;
    this.#conf = conf;
    this.#kept = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: ({ bytes }) => bytes.length + ENTRY_BYTES,
    });
  }

  /** A postroom.chat.v1.Conversation, unless the member has left the room since it was ranked. */
  async encoded(member: string, joined: JoinedRoom): Promise<Uint8Array | undefined> {
    const view = await liveRoom(this.#storage, joined.name, joined.version);
    if (!view) return undefined;
    const { state } = view;
    const key = `${view.name}\0${member}`;
    const kept = this.#kept.get(key);
    if (kept?.state === state) return kept.bytes;
    const cursor = state.version === joined.version ? joined.cursor : await view.cursor(member);
    if (!cursor?.joined) return undefined;
    const bytes = await this.#encode(view, cursor);
    this.#kept.set(key, { state, bytes });
    return bytes;
  }

  async #encode(view: RoomView, own: Cursor): Promise<Uint8Array> {
    const [room, cursor, last] = await Promise.all([
      wireRoom(view, this.#conf),
      wireCursor(view, own, this.#conf),
      lastMessage(view),
    ]);
    const others = toBinary(ConversationSchema, create(ConversationSchema, { room, cursor }));
    // A copy, since a small frame would keep a whole slab of Node's pool alive.
    return new Uint8Array(frameOfMessages(ConversationSchema.field.lastMessage.number, last, others).message);
  }
}

/** One encoded message or none. A conversation whose last message is damaged is shown without it. */
async function lastMessage(room: RoomView): Promise<Uint8Array[]> {
  for (;;) {
    const seq = await room.lastMessageSeq();
    if (seq < room.state.firstSeq) return [];
    try {
      const range = { first: seq, last: seq, limit: 1, newestFirst: false, skipDeleted: true };
      const { messages } = await historyPage(room, range, 0);
      // There is none only if it was deleted meanwhile.
      if (messages.length > 0) return messages;
    } catch (error) {
      if (isRefusal(error, "CHAT_RETRY", "STORE_CORRUPT")) return [];
      throw error;
    }
  }
}
