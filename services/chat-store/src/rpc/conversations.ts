import { ConversationSchema, MessageSchema } from "@postroom/contracts/chat";
import { decode, encode } from "@postroom/contracts/codec";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../conf.js";
import { liveRoom } from "../read/existing-room.js";
import { historyPage } from "../read/history-page.js";
import type { JoinedRoom } from "../read/recent-rooms.js";
import { isHidden } from "../rules/membership.js";
import type { Cursor } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { wireCursor, wireRoom } from "../wire/forms.js";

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
    const key = `${view.name}\0${member}`;
    for (;;) {
      const { state } = view;
      const kept = this.#kept.get(key);
      if (kept?.state === state) return kept.bytes;
      const cursor = state.version === joined.version ? joined.cursor : await view.cursor(member);
      if (!cursor?.joined) return undefined;
      const bytes = await this.#encode(view, cursor);
      // The view may have moved past a leave, and then shows what the member may not see.
      if (view.state.membershipChanges !== state.membershipChanges) continue;
      this.#kept.set(key, { state, bytes });
      return bytes;
    }
  }

  async #encode(view: RoomView, own: Cursor): Promise<Uint8Array> {
    const [room, cursor, last] = await Promise.all([
      wireRoom(view, this.#conf),
      wireCursor(view, own, this.#conf),
      lastMessage(view, own),
    ]);
    // A copy, since a small message would keep its whole slab alive.
    return new Uint8Array(encode(ConversationSchema, { room, cursor, lastMessage: last }));
  }
}

/** It is encoded. A conversation whose last message is damaged is shown without it. */
async function lastMessage(room: RoomView, cursor: Cursor): Promise<Uint8Array | undefined> {
  for (;;) {
    const seq = await room.lastMessageSeq();
    if (seq < room.state.firstSeq || isHidden(seq, cursor)) return undefined;
    try {
      const range = { first: seq, last: seq, limit: 1, newestFirst: false, skipDeleted: true };
      const [message] = (await historyPage(room, range, 0)).messages;
      const shown = message && room.state.silentCount > 0 ? await asEdited(room, message) : message;
      // There is none only if it or its edit was deleted meanwhile.
      if (shown) return shown;
    } catch (error) {
      if (isRefusal(error, "CHAT_RETRY", "STORE_CORRUPT")) return undefined;
      throw error;
    }
  }
}

/** An encoded message with the body of its newest edit. */
async function asEdited(room: RoomView, encoded: Uint8Array): Promise<Uint8Array | undefined> {
  const message = decode(MessageSchema, encoded);
  const { editedSeq } = message;
  if (editedSeq === 0) return encoded;
  const [edit = encoded] = await room.encodedMessages(editedSeq, editedSeq, 0);
  const { body, deleted } = decode(MessageSchema, edit);
  return deleted ? undefined : encode(MessageSchema, { ...message, body });
}
