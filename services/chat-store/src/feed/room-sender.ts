import { Frame } from "@postroom/server/rpc/frame";
import type { Call, Draft } from "@postroom/server/rpc/handlers";
import type { Refusal } from "@postroom/shared/refusal";
import type { RoomView } from "../storage/room-view.js";
import { type Bookmark, further, hasMore, isAheadOf, UNREAD } from "./bookmark.js";
import type { FeedTools } from "./feed-tools.js";
import type { GroupLease } from "./group-lease.js";
import type { PendingRoom, PendingRooms } from "./pending-rooms.js";
import { encodePosition } from "./position.js";
import { asDamage, bytesOf, nextStep, type Step, stateOf } from "./room-step.js";
import type { SentFrames } from "./sent-frames.js";
import { frameOfStep } from "./step-frame.js";

/** Rooms that are read together, which on JetStream overlaps their round trips. */
const ROOMS_AT_ONCE = 32;
/** Small frames share a write until it has this size, since a write costs more than a small frame does. */
const WRITE_BYTES = 64 * 1024;

/** The worker that a sender sends for. */
export interface SenderParts {
  readonly workerId: string;
  readonly lease: GroupLease;
  readonly outlet: Pick<Call, "send" | "sendNext" | "turn">;
  readonly pending: PendingRooms;
  readonly sent: SentFrames;
  /** Hears of each frame that was added to `sent`. */
  onFrame(room: string): void;
}

/** What a room's turn came to. */
interface Turn {
  readonly room: PendingRoom;
  readonly step?: Step | undefined;
  /** The room holds more than that step. */
  readonly more?: boolean;
  readonly damage?: Refusal;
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

  sendCaughtUp(): Promise<void> {
    return this.#parts.outlet.send({ caughtUp: true, position: this.#position(this.#parts.sent.last) });
  }

  /** Gives the next few rooms their turns. */
  async sendSome(pastBacklog: boolean): Promise<void> {
    const { pending, outlet, lease } = this.#parts;
    const lane = pastBacklog && pending.size <= ROOMS_AT_ONCE ? "prompt" : "bulk";
    await outlet.turn(lane, lease.group.id);
    const waiting: PendingRoom[] = [];
    const rooms = pending.next(ROOMS_AT_ONCE);
    for (const turn of await Promise.all(rooms.map((room) => this.#look(room).catch(damaged(room))))) {
      if (turn.more) waiting.push(turn.room);
      else await this.#endTurn(turn);
    }
    while (waiting.length > 0) {
      const taken: Turn[] = [];
      await outlet.sendNext(lane, (bytesMax) => this.#draft(waiting, bytesMax, taken), lease.group.id);
      waiting.splice(0, taken.length);
      for (const turn of taken) await this.#endTurn(turn);
    }
  }

  async #look(room: PendingRoom): Promise<Turn> {
    const { view, bookmark } = await this.#read(room.name, room.version);
    this.#parts.pending.read(room, stateOf(view));
    return { room, more: hasMore(bookmark, stateOf(view), this.#parts.lease.group.createdMs) };
  }

  /** One write, with a frame for each of the first few rooms. If it goes out, their turns are added to `taken`. */
  async #draft(rooms: readonly PendingRoom[], bytesMax: number, taken: Turn[]): Promise<Draft> {
    const { pending, sent, lease, onFrame } = this.#parts;
    const turns: Turn[] = [];
    let bytes = 0;
    for (const room of rooms) {
      const turn = await this.#takeTurn(room, bytesMax - bytes).catch(damaged(room));
      turns.push(turn);
      bytes += turn.step ? bytesOf(turn.step) : 0;
      if (bytes >= Math.min(WRITE_BYTES, bytesMax / 2)) break;
    }
    // A room's slot may have been given up during those reads.
    const steps = turns.flatMap(({ room, step }) =>
      step && pending.has(room) ? { name: room.name, step } : [],
    );
    lease.requireTrusted();
    const frames = steps.map(({ name, step }, index) =>
      frameOfStep(name, step, this.#position(sent.last + 1 + index)),
    );
    return {
      reply: frames.length > 0 ? Frame.joined(frames) : undefined,
      advance: () => {
        taken.push(...turns);
        for (const { name, step } of steps) {
          sent.add(name, step.bookmark, step.messages?.length ?? 0);
          onFrame(name);
        }
      },
    };
  }

  /** Takes a view of its own, since it may have waited long for memory. */
  async #takeTurn(room: PendingRoom, bytes: number): Promise<Turn> {
    const { storage, conf } = this.#tools;
    const { view, bookmark } = await this.#read(room.name, room.readVersion);
    const state = stateOf(view);
    const { createdMs } = this.#parts.lease.group;
    try {
      const step = await nextStep(view, bookmark, { items: conf.page_size_max, bytes }, createdMs);
      return { room, step, more: step !== undefined && hasMore(step.bookmark, state, createdMs) };
    } catch (error) {
      // A trim or a destroy can take away what a view was about to read. The room then has another turn.
      if (stateOf(await storage.room(room.name)).erasures === state.erasures) throw error;
      if (this.#parts.pending.has(room)) this.#parts.pending.add(room.name, undefined);
      return { room, more: true };
    }
  }

  async #endTurn({ room, step, more = false, damage }: Turn): Promise<void> {
    if (damage) return this.#setAside(room, damage);
    if (!more) this.damaged.delete(room.name);
    this.#parts.pending.endTurn(room, step?.bookmark.seq ?? 0, more);
  }

  async #read(
    name: string,
    version: number | undefined,
  ): Promise<{ view: RoomView | undefined; bookmark: Bookmark }> {
    const { storage } = this.#tools;
    // Taken first, since a commit may move it to the store during the wait.
    const sent = this.#parts.sent.bookmarkIn(name);
    const [view, stored] = await Promise.all([
      storage.room(name, version),
      this.#parts.lease.bookmarks.get(name),
    ]);
    const bookmark = stored ? further(sent, stored) : (sent ?? UNREAD);
    // Another replica may have sent from a later view than this one has.
    return { bookmark, view: isAheadOf(bookmark, stateOf(view)) ? await storage.room(name) : view };
  }

  async #setAside(room: PendingRoom, { detail }: Refusal): Promise<void> {
    const { pending, outlet, sent } = this.#parts;
    const reported = this.damaged.get(room.name) === detail;
    this.damaged.set(room.name, detail);
    pending.remove(room);
    if (!reported)
      await outlet.send({ room: room.name, damage: { detail }, position: this.#position(sent.last) });
  }

  #position(frame: number): Buffer {
    const { lease, workerId } = this.#parts;
    return encodePosition(lease.group.name, { replica: this.#tools.replica, worker: workerId, frame });
  }
}

function damaged(room: PendingRoom): (error: unknown) => Turn {
  return (error) => ({ room, damage: asDamage(error) });
}
