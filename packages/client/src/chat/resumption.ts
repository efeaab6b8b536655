import { ChatStoreService } from "@postroom/contracts/chat";
import type { SubscribeInboxResponse } from "@postroom/contracts/plain-chat";
import { ignoring } from "@postroom/shared/refusal";
import type { CallOptions } from "../options.js";
import type { Connection } from "../transport/connection.js";
import { landmarkOf } from "./landmarks.js";
import { saysDestroyed } from "./reader-refusals.js";
import type { Seen } from "./seen.js";
import type { Trails } from "./trails.js";
import type { InboxRequest, Landmark, RoomRequest } from "./types.js";

const { fetch } = ChatStoreService.method;
/** Keeps an inbox's request under 300 KB. The landmarks of further rooms are checked by calls of their own. */
const REQUEST_LANDMARKS_MAX = 1000;
const CHECKS_AT_ONCE = 32;
/** Ignores a room that is damaged or forbidden. The subscription meets that too, and decides whether the loop ends. */
const unlessUnreadable = ignoring("STORE_CORRUPT", "FORBIDDEN");

/** How a loop goes on after a break, in a way that lets the server check what the loop has seen. */
export interface Resumption {
  /** The request for a new stream. */
  request(): object;
  /**
   * Whatever must be checked before this frame can be trusted. It gives the rooms that it found destroyed,
   * and throws HISTORY_CHANGED for any other change.
   */
  check?(delivery: SubscribeInboxResponse): Promise<string[]> | undefined;
}

export interface Loop {
  readonly connection: Connection;
  readonly trails: Trails;
  readonly seen: Seen;
  readonly call: CallOptions;
}

/** A room resumes after the last message that the loop was given. */
export async function resumeRoom(loop: Loop, request: RoomRequest): Promise<Resumption> {
  const { room, afterSeq } = request;
  const start =
    request.landmark ?? loop.trails.toRead(room, request, afterSeq) ?? (await landmarkAt(loop, request));
  return {
    request() {
      const landmark = loop.seen.last(room);
      return landmark ? { ...request, afterSeq: landmark.seq, landmark } : { ...request, landmark: start };
    },
  };
}

/** An inbox resumes from the member's cursors, and the loop drops the repeats. */
export function resumeInbox(loop: Loop, request: InboxRequest): Resumption {
  let unchecked = new Map<string, Landmark>();
  const check = async (rooms: string[]): Promise<string[]> => {
    const destroyed: string[] = [];
    const checkOne = (room: string): Promise<void> =>
      checkLandmark(loop, room, unchecked.get(room)).catch((error: unknown) => {
        if (!saysDestroyed(error)) throw error;
        destroyed.push(room);
      });
    while (rooms.length > 0) {
      const some = rooms.splice(0, CHECKS_AT_ONCE);
      await Promise.all(some.map(checkOne));
      for (const room of some) unchecked.delete(room);
    }
    return destroyed;
  };
  return {
    request() {
      const own = loop.seen.lastInEachRoom();
      unchecked = new Map(own.splice(REQUEST_LANDMARKS_MAX));
      const given =
        request.landmarks?.filter(({ room }) => !loop.seen.last(room) && !loop.seen.wasForgotten(room)) ?? [];
      const landmarks = [...given, ...own.map(([room, landmark]) => ({ room, landmark }))];
      return { ...request, landmarks };
    },
    check({ room, caughtUp, left, destroyed }) {
      if (left || destroyed) unchecked.delete(room);
      if (caughtUp) return check([...unchecked.keys()]);
      return unchecked.has(room) ? check([room]) : undefined;
    },
  };
}

/** A bare `afterSeq` is taken to mean the message that is there now, so that a later change is noticed. */
async function landmarkAt(
  loop: Loop,
  { room, afterSeq, asMember }: RoomRequest,
): Promise<Landmark | undefined> {
  if (!afterSeq) return undefined;
  const page = await loop.connection
    .unary(fetch, { room, afterSeq: afterSeq - 1, limit: 1, asMember }, loop.call)
    .catch(unlessUnreadable);
  return page?.messages.map(landmarkOf)[0];
}

/** Fetches an empty range, which does nothing but the check. */
async function checkLandmark(loop: Loop, room: string, landmark: Landmark | undefined): Promise<void> {
  await loop.connection.unary(fetch, { room, beforeSeq: 1, landmark }, loop.call).catch(unlessUnreadable);
}
