import { isUtf8 } from "node:buffer";
import type * as client from "@postroom/client";
import { storedBytes, storedCount } from "@postroom/shared/room-size";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import type { ChatCalls, Member, Message, Preview, Room } from "../protocol/rooms.js";
import { checked, type Handlers, pageOf } from "./handler.js";

const count = z.int().nonnegative();
const HEX_BYTES = 32;
/** A control character other than a tab or a line end. */
const CONTROL = /[^\P{Cc}\t\n\r]/u;

/** Only lists and fetches are used, so looking moves no cursor. */
export function roomCalls(conf: WebConf): Handlers<client.ChatClient, ChatCalls> {
  return {
    rooms: checked(z.object({ prefix: z.string(), skip: count }), async (chat, { prefix, skip }) => {
      const list = chat.listRooms({ prefix, pageSize: Math.min(skip + conf.page_size + 1, 2 ** 31) });
      const { items, more } = await pageOf(list, conf.page_size, skip);
      return { items: items.map(roomOf), more };
    }),
    room: checked(z.object({ room: z.string(), beforeSeq: count }), async (chat, { room, beforeSeq }) => {
      const cursors = await pageOf(chat.listMembers({ room }), conf.list_items_max);
      const page = await chat.fetch({ room, beforeSeq, newestFirst: true, limit: conf.page_size });
      // The room is read last, so that no cursor is past its head.
      const state = await chat.getRoom({ room });
      const messages = page.messages.map((message) => messageOf(message, conf.preview_bytes));
      return {
        room: roomOf(state),
        metadata: previewOf(state.metadata, conf.preview_bytes),
        messages: { items: messages, more: page.hasMore },
        members: { items: cursors.items.map((cursor) => memberOf(cursor, state)), more: cursors.more },
      };
    }),
  };
}

function roomOf(room: client.Room): Room {
  const { name, firstSeq, headSeq, closed } = room;
  return {
    name,
    firstSeq,
    headSeq,
    trimmed: room.trimmedBytes > 0,
    closed,
    messages: { used: storedCount(room), max: room.msgsCliff },
    bytes: { used: storedBytes(room), max: room.bytesCliff },
  };
}

function memberOf({ member, deliveredSeq, unread }: client.Cursor, room: client.Room): Member {
  return { member, behind: room.headSeq - Math.max(deliveredSeq, room.firstSeq - 1), unread };
}

function messageOf(message: client.Message, bytesMax: number): Message {
  return { ...message, body: previewOf(message.body, bytesMax) };
}

function previewOf(bytes: Buffer, bytesMax: number): Preview {
  // As a stream, a character that the limit cuts in two is left out.
  const text = new TextDecoder().decode(bytes.subarray(0, bytesMax), { stream: true });
  const binary = !isUtf8(bytes) || CONTROL.test(text);
  const start = binary ? bytes.toString("hex", 0, HEX_BYTES).replace(/..(?!$)/g, "$& ") : text;
  return { start, binary, cut: bytes.length > (binary ? HEX_BYTES : bytesMax), size: bytes.length };
}
