import { ConsumeResponseSchema } from "@postroom/contracts/chat";
import { encode } from "@postroom/contracts/codec";
import { Frame } from "@postroom/server/rpc/frame";
import type { Call, Draft } from "@postroom/server/rpc/handlers";
import type { Refusal } from "@postroom/shared/refusal";
import { hasMore, knowsMoreThan } from "../../delivery/engine/bookmark.js";
import { asDamage, ROOMS_AT_ONCE, readOneWrite, readRoom, stateOf } from "../../delivery/engine/reading.js";
import { bytesAhead, bytesOf, nextStep, readAhead, type Step } from "../../delivery/engine/step.js";
import type { RoomState } from "../../rules/room-state.js";
import type { FeedTools } from "../feed-tools.js";
import type { Bookmarks } from "../groups/bookmarks.js";
import { type Fit, fit, type GroupBookmark, holdsNothing, isGone, startOf } from "../groups/fit.js";
import type { GroupLease } from "../leases/group-lease.js";
import type { SentFrames } from "../positions/sent-frames.js";
import type { PendingRoom, PendingRooms } from "./pending-rooms.js";

/** The worker that a sender sends for. */
export interface SenderParts {
  readonly lease: GroupLease;
  readonly bookmarks: Bookmarks;
  readonly outlet: Pick<Call, "send" | "sendNext" | "turn">;
  readonly pending: PendingRooms;
  readonly sent: SentFrames;
}

/** How a room stands, and the step that got the worker there if it has taken one. */
interface Turn extends Pick<Step, "messages" | "damage"> {
  readonly room: PendingRoom;
  readonly state: RoomState;
  readonly bookmark: GroupBookmark;
  readonly notice?: Step["notice"] | Fit["notice"];
  /** As `ConsumeResponse.attempt`. */
  readonly attempt: number;
}

/** A turn before its step. Its bookmark is not yet fitted to the room. */
interface Look extends Turn {
  readonly stops: number;
  /** The group may have been sent nothing of this room. */
  readonly isFirst: boolean;
}

interface Unreadable {
  readonly room: PendingRoom;
  readonly unreadable: Refusal;
}

/** Reads a worker's pending rooms from the store, and sends a frame of each in turn. It queues no messages. */
export class RoomSender {
  readonly #tools: FeedTools;
  readonly #parts: SenderParts;
  /** The rooms that cannot be read, and what was said of each. Each is tried again when there is news of it. */
  readonly damaged = new Map<string, string>();

  constructor(tools: FeedTools, parts: SenderParts) {
    this.#tools = tools;
    this.#parts = parts;
  }

  /** Gives the next few rooms their turns. */
  async sendSome(pastBacklog: boolean): Promise<void> {
    const { pending, outlet, lease, bookmarks } = this.#parts;
    const lane = pastBacklog && pending.size <= ROOMS_AT_ONCE ? "prompt" : "bulk";
    await outlet.turn(lane, lease.group.id);
    const waiting: Look[] = [];
    const looks = pending.next(ROOMS_AT_ONCE).map((room) => this.#look(room).catch(unreadable(room)));
    for (const turn of await Promise.all(looks)) {
      if (!("state" in turn) || !this.#hasMore(turn)) await this.#endTurn(turn);
      else if (!pending.putOff(turn.room, turn.stops)) waiting.push(turn);
    }
    const firsts = waiting.filter(({ isFirst }) => isFirst);
    // A restore replaces a group just before it imports the rooms, which may be sooner than the lease finds out.
    const { groups } = this.#tools;
    if (firsts.some(({ state }) => state.restored) && !(await groups.has(lease.group)))
      throw await groups.whyGone(lease.group);
    await Promise.all(firsts.map(({ room, bookmark }) => bookmarks.begin(room.name, bookmark)));
    while (waiting.length > 0) {
      const taken: Array<Turn | Unreadable> = [];
      await outlet.sendNext(lane, (bytesMax) => this.#draft(waiting, bytesMax, taken), lease.group.id);
      waiting.splice(0, taken.length);
      for (const turn of taken) {
        if ("state" in turn) turn.room.bookmark = turn.bookmark;
        await this.#endTurn(turn);
      }
    }
  }

  async #look(room: PendingRoom): Promise<Look> {
    const { storage, era } = this.#tools;
    const { sent, bookmarks, lease } = this.#parts;
    const own = room.bookmark ?? sent.bookmarkIn(room.name);
    const [view, stored] = await Promise.all([
      storage.room(room.name, room.version),
      own ? undefined : bookmarks.get(room.name),
    ]);
    const known = own ?? stored;
    // Another reader may have got the bookmark from a later view than this one.
    const state = stateOf(
      known && knowsMoreThan(known, stateOf(view)) ? await storage.room(room.name) : view,
    );
    const { bookmark: fitted } = fit(state, known, lease.group);
    if (view) await readAhead(view, fitted, era.messageFrames);
    const starts = !isGone(state) && (!known || holdsNothing(known, state));
    const bookmark = starts ? startOf(state, lease.group, known?.rewinds) : (known ?? fitted);
    const { attempts = 0, stops = 0, unsent = 0 } = stored ?? {};
    return { room, state, bookmark, attempt: attempts + 1, stops, isFirst: starts || unsent > 0 };
  }

  #hasMore({ state, bookmark }: Turn): boolean {
    const fitted = fit(state, bookmark, this.#parts.lease.group);
    return fitted.notice !== undefined || hasMore(fitted.bookmark, state, true);
  }

  /** One write, with a frame for each of the first few rooms. If it goes out, their turns are added to `taken`. */
  async #draft(waiting: readonly Turn[], bytesMax: number, taken: Array<Turn | Unreadable>): Promise<Draft> {
    const { pending, sent, lease } = this.#parts;
    const turns = await readOneWrite(waiting, bytesMax, {
      bytesDue: ({ bookmark, state }) => bytesAhead(fit(state, bookmark, lease.group).bookmark, state),
      read: (turn, bytes) => this.#step(turn, bytes).catch(unreadable(turn.room)),
      bytesOf: (turn) => ("state" in turn ? bytesOf(turn as Step) : 0),
    });
    lease.requireTrusted();
    // A room's slot may have been given up during those reads.
    const steps = turns.filter(
      (turn): turn is Turn =>
        "state" in turn && !!(turn.messages ?? turn.notice ?? turn.damage) && pending.has(turn.room),
    );
    const frames = steps.map((step, index) => frameOf(step, sent.position(index + 1)));
    return {
      reply: frames.length > 0 ? Frame.joined(frames) : undefined,
      advance: () => {
        taken.push(...turns);
        for (const { room, bookmark, messages } of steps)
          sent.add(room.name, bookmark, messages ? messages.lastSeq - messages.firstSeq + 1 : 0);
      },
    };
  }

  /** Takes a view of its own, since it may have waited long for memory. */
  #step({ room, state: looked, bookmark, attempt }: Turn, bytesMax: number): Promise<Turn> {
    const { storage, conf, era } = this.#tools;
    const frames = era.messageFrames;
    const options = { frames, bytesMax, deletionsMax: conf.page_size_max, everyTrim: true };
    return readRoom(storage, room.name, Math.max(room.version, looked.version), async (view) => {
      const state = stateOf(view);
      const fitted = fit(state, bookmark, this.#parts.lease.group);
      const step = fitted.notice ? fitted : await nextStep(view, state, fitted.bookmark, options);
      return {
        room,
        state,
        attempt,
        ...step,
        bookmark: { ...step.bookmark, createdMs: fitted.bookmark.createdMs },
      };
    });
  }

  async #endTurn(turn: Turn | Unreadable): Promise<void> {
    const { pending, outlet, sent } = this.#parts;
    const { room } = turn;
    if ("state" in turn) {
      const more = this.#hasMore(turn);
      if (!more) this.damaged.delete(room.name);
      return pending.endTurn(room, turn.state, more);
    }
    const { detail } = turn.unreadable;
    const reported = this.damaged.get(room.name) === detail;
    this.damaged.set(room.name, detail);
    pending.remove(room);
    if (!reported) await outlet.send({ room: room.name, damage: { detail }, position: sent.position() });
  }
}

function unreadable(room: PendingRoom): (error: unknown) => Unreadable {
  return (error) => ({ room, unreadable: asDamage(error) });
}

/** A damaged message is reported and passed, so that it does not hold up the room's later ones for ever. */
function frameOf({ room, bookmark, messages, notice, damage, attempt }: Turn, position: Uint8Array): Frame {
  if (!messages) {
    const damaged = damage && { seq: bookmark.seq, detail: damage.detail };
    return Frame.encode(ConsumeResponseSchema, {
      room: room.name,
      ...notice,
      damage: damaged,
      attempt,
      position,
    });
  }
  const [shared, own] = [messages.frame.message, encode(ConsumeResponseSchema, { attempt, position })];
  const frame = Frame.ofSize(shared.length + own.length);
  const { message } = frame;
  message.set(shared);
  message.set(own, shared.length);
  return frame;
}
