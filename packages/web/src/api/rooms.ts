import { isUtf8 } from "node:buffer";
import type * as client from "@postroom/client";
import { storedBytes, storedCount } from "@postroom/client";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import type { ChatCalls, Message, Room } from "../protocol.js";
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
      const members = await pageOf(chat.listMembers({ room }), conf.list_items_max);
      const page = await chat.fetch({ room, beforeSeq, newestFirst: true, limit: conf.page_size });
      const items = page.messages.map((message) => messageOf(message, conf.preview_bytes));
      // The room is read last, so that no cursor is past its head.
      return { room: roomOf(await chat.getRoom({ room })), messages: { items, more: page.hasMore }, members };
    }),
  };
}

function roomOf(room: client.Room): Room {
  const { name, headSeq, bodyBytes, closed, msgsCliff, bytesCliff } = room;
  return {
    name,
    headSeq,
    bodyBytes,
    closed,
    messages: { used: storedCount(room), max: msgsCliff },
    bytes: { used: storedBytes(room), max: bytesCliff },
  };
}

function messageOf({ seq, epochMs, kind, sender, deleted, body }: client.Message, bytesMax: number): Message {
  // As a stream, a character that the limit cuts in two is left out.
  const text = new TextDecoder().decode(body.subarray(0, bytesMax), { stream: true });
  const binary = !isUtf8(body) || CONTROL.test(text);
  const preview = binary ? body.toString("hex", 0, HEX_BYTES).replace(/..(?!$)/g, "$& ") : text;
  const cut = body.length > (binary ? HEX_BYTES : bytesMax);
  return { seq, epochMs, kind, sender, deleted, size: body.length, preview, binary, cut };
}
