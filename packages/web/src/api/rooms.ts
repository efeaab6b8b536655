import type * as client from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { storedBytes, storedCount } from "@postroom/shared/room-size";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import { Failure } from "../problem.js";
import type { Budget, ChatCalls, Member, Room, RoomOrder } from "../protocol/rooms.js";
import { checked, type Handlers, pageOf } from "./handler.js";
import { bodyOf } from "./room-body.js";
import { RoomHistory } from "./room-history.js";
import { rank } from "./room-ranking.js";

const NAME_BYTES_MAX = 256;
/** The store clamps it to its largest page. */
const WHOLE_PAGES = 2 ** 31;
const MEASURES: Readonly<Record<Exclude<RoomOrder, "name">, (room: Room) => number>> = {
  activity: (room) => room.lastMessageMs,
  bytes: (room) => room.bytes.used,
  messages: (room) => room.messages.used,
  fullness: (room) => room.fullness,
};

const count = z.int().nonnegative();
const inRoom = z.object({ room: z.string() });
const roomsRequest = z.object({
  prefix: z.string(),
  sort: z.enum(["name", "activity", "bytes", "messages", "fullness"]).default("name"),
  skip: count,
});
const messagesRequest = inRoom.extend({
  place: z.object({ log: z.boolean(), parentSeq: count, seq: count.optional() }),
  findSeq: count.optional(),
  findMs: count.optional(),
});

/** Only lists and fetches are used, so looking moves no cursor. */
export function roomCalls(conf: WebConf): Handlers<client.ChatClient, ChatCalls> {
  return {
    rooms: checked(roomsRequest, async (chat, { prefix, sort, skip }) => {
      // No name starts like this, and the store would refuse to look.
      if (/\p{Cc}/u.test(prefix) || Buffer.byteLength(prefix) > NAME_BYTES_MAX)
        return { items: [], more: false };
      if (sort === "name") {
        const list = chat.listRooms({ prefix, pageSize: Math.min(skip + conf.page_size + 1, WHOLE_PAGES) });
        const { items, more } = await pageOf(list, conf.page_size, skip);
        return { items: items.map(roomOf), more };
      }
      const compare = (a: Room, b: Room): number => MEASURES[sort](b) - MEASURES[sort](a);
      return rank(chat.listRooms({ prefix, pageSize: WHOLE_PAGES }), { itemOf: roomOf, compare }, skip, conf);
    }),
    room: checked(inRoom, async (chat, { room }) => {
      const state = await stateOf(chat, room);
      return { room: roomOf(state), metadata: bodyOf(state.metadata) };
    }),
    roomMembers: checked(inRoom.extend({ search: z.string(), skip: count }), async (chat, request) => {
      const { room, skip } = request;
      const search = request.search.toLowerCase();
      // All are measured against one head, however long the list takes to read.
      const { firstSeq, headSeq } = await stateOf(chat, room);
      const itemOf = ({ member, deliveredSeq, unread }: client.Cursor): Member | undefined => {
        const behind = Math.max(headSeq - Math.max(deliveredSeq, firstSeq - 1), 0);
        return member.toLowerCase().includes(search) ? { member, behind, unread } : undefined;
      };
      const compare = (a: Member, b: Member): number => b.behind - a.behind || b.unread - a.unread;
      return rank(chat.listMembers({ room, pageSize: WHOLE_PAGES }), { itemOf, compare }, skip, conf);
    }),
    roomMessages: checked(messagesRequest, async (chat, { room, place, findSeq, findMs }) => {
      const state = await stateOf(chat, room);
      const history = new RoomHistory(chat, room, conf);
      // The store refuses the thread of a message that is yet to come.
      if (place.log || place.parentSeq > state.headSeq) place.parentSeq = 0;
      const found = findSeq
        ? await history.placeOfSeq(place, findSeq)
        : findMs === undefined
          ? place
          : await history.placeOfTime(place, findMs);
      return { room: roomOf(state), ...(await history.around(found)) };
    }),
    roomBody: checked(inRoom.extend({ seq: count }), async (chat, { room, seq }) => {
      const message = await new RoomHistory(chat, room, conf).message(seq);
      if (!message || message.deleted) throw new Failure("missing", "the message is gone");
      return bodyOf(message.body);
    }),
  };
}

/** The store's own words for a missing room are for a programmer. */
function stateOf(chat: client.ChatClient, room: string): Promise<client.Room> {
  return chat.getRoom({ room }).catch((error) => {
    throw isRefusal(error, "ROOM_NOT_FOUND") ? new Failure("missing", `there is no room “${room}”`) : error;
  });
}

function roomOf(room: client.Room): Room {
  const { name, createdMs, lastMessageMs, firstSeq, headSeq, closed } = room;
  const messages = { used: storedCount(room), max: room.msgsCliff };
  const bytes = { used: storedBytes(room), max: room.bytesCliff };
  const trimmed = room.trimmedBytes > 0;
  const fullness = Math.max(shareOf(messages), shareOf(bytes));
  return { name, createdMs, lastMessageMs, firstSeq, headSeq, trimmed, closed, messages, bytes, fullness };
}

function shareOf({ used, max }: Budget): number {
  return max > 0 ? used / max : 0;
}
