import { create, toBinary } from "@bufbuild/protobuf";
import { ConversationSchema, ListConversationsResponseSchema } from "@postroom/contracts/chat";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import { isRefusal } from "@postroom/shared/refusal";
import { historyPage } from "../read/history-page.js";
import { frameOfMessages } from "../read/message-frame.js";
import { type JoinedRoom, type Rank, recentRooms } from "../read/recent-rooms.js";
import { checkName } from "../rules/checks.js";
import { type RoomView, unlessDamaged } from "../storage/room-view.js";
import type { ChatHandlers, Context } from "./context.js";
import { wireCursor, wireRoom } from "./wire-forms.js";

/** Each can hold a message of the largest size. */
const CONVERSATIONS_AT_ONCE = 32;

export function conversationHandlers({ conf, storage }: Context): ChatHandlers<"listConversations"> {
  /** An encoded Conversation, unless the member has left the room meanwhile. */
  async function conversation(member: string, joined: JoinedRoom): Promise<Uint8Array | undefined> {
    const view = await storage.room(joined.name, joined.version);
    const own = view?.state.version === joined.version ? joined.cursor : await view?.cursor(member);
    if (!view || !own?.joined) return undefined;
    const [room, cursor, last] = await Promise.all([
      wireRoom(view, conf),
      wireCursor(view, own, conf),
      lastMessage(view),
    ]);
    const others = toBinary(ConversationSchema, create(ConversationSchema, { room, cursor }));
    return frameOfMessages(ConversationSchema.field.lastMessage.number, last, others).message;
  }

  return {
    listConversations: {
      access: { level: "read", scope: "handler" },
      async handle(request, call) {
        const member = checkName("member", request.member);
        const list = `conversations\0${member}`;
        const size = pageSize(request.pageSize, conf);
        const limit = size + 1;
        const after = rankAt(pagePosition(list, request.pageToken));
        const ranked = await recentRooms(storage, member, { after, limit }, call);
        return call.page(async () => {
          const page: Uint8Array[] = [];
          let [bytes, passed] = [0, 0];
          while (passed < ranked.length && page.length < size && bytes <= conf.page_bytes_max) {
            const step = ranked.slice(passed, passed + Math.min(size - page.length, CONVERSATIONS_AT_ONCE));
            for (const found of await Promise.all(
              step.map((one) => conversation(member, one).catch(unlessDamaged)),
            )) {
              bytes += found?.length ?? 0;
              if (bytes > conf.page_bytes_max && page.length > 0) break;
              if (found) page.push(found);
              passed++;
            }
          }
          const last = passed < ranked.length || passed === limit ? ranked[passed - 1] : undefined;
          const nextPageToken = last ? pageToken(list, `${last.activityMs} ${last.name}`) : "";
          const schema = ListConversationsResponseSchema;
          const others = toBinary(schema, create(schema, { nextPageToken }));
          return frameOfMessages(schema.field.conversations.number, page, others);
        });
      },
    },
  };
}

function rankAt(position: string | undefined): Rank | undefined {
  if (position === undefined) return undefined;
  return { activityMs: Number.parseInt(position, 10), name: position.slice(position.indexOf(" ") + 1) };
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
