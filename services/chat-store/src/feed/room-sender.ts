import { create, toBinary } from "@bufbuild/protobuf";
import { ConsumeResponseSchema } from "@postroom/contracts/chat";
import type { Lane } from "@postroom/server/rpc/fair-queue";
import type { Frame } from "@postroom/server/rpc/frame";
import type { Call, Draft } from "@postroom/server/rpc/handlers";
import type { Refusal } from "@postroom/shared/refusal";
import { frameOfMessages } from "../read/message-frame.js";
import type { RoomView } from "../storage/room-view.js";
import { type Bookmark, further, hasMore, isAheadOf, UNREAD } from "./bookmark.js";
import type { FeedTools } from "./feed-tools.js";
import type { GroupLease } from "./group-lease.js";
import type { PendingRoom, PendingRooms } from "./pending-rooms.js";
import { encodePosition } from "./position.js";
import { asDamage, nextStep, type Step, stateOf } from "./room-step.js";
import type { SentFrames } from "./sent-frames.js";

/** Rooms that are read together, which on JetStream overlaps their round trips. */
const ROOMS_AT_ONCE = 32;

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

/** How a room's turn ended. */
interface Outcome {
  sentSeq: number;
  more: boolean;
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
    const rooms = pending.next(ROOMS_AT_ONCE);
    const looks = await Promise.all(rooms.map((room) => this.#mayHaveMore(room).catch(asDamage)));
    for (const [index, room] of rooms.entries()) {
      const look = looks[index];
      const outcome = look === true ? await this.#sendFrame(room, lane).catch(asDamage) : look || undefined;
      if (outcome instanceof Error) await this.#setAside(room, outcome);
      else {
        if (!outcome?.more) this.damaged.delete(room.name);
        pending.endTurn(room, outcome?.sentSeq ?? 0, outcome?.more ?? false);
      }
    }
  }

  async #mayHaveMore(room: PendingRoom): Promise<boolean> {
    const { view, bookmark } = await this.#read(room.name, room.version);
    this.#parts.pending.read(room, stateOf(view));
    return hasMore(bookmark, stateOf(view));
  }

  async #sendFrame(room: PendingRoom, lane: Lane): Promise<Outcome> {
    const { outlet, lease } = this.#parts;
    const outcome = { sentSeq: 0, more: false };
    await outlet.sendNext(lane, (bytesMax) => this.#draft(room, bytesMax, outcome), lease.group.id);
    return outcome;
  }

  /** Takes a view of its own, since it may have waited long for memory. */
  async #draft(room: PendingRoom, bytes: number, outcome: Outcome): Promise<Draft | undefined> {
    const { storage, conf } = this.#tools;
    const { pending, sent, lease, onFrame } = this.#parts;
    const { view, bookmark: from } = await this.#read(room.name, room.readVersion);
    const state = stateOf(view);
    const step = await nextStep(view, from, { items: conf.page_size_max, bytes }).catch(
      async (error: unknown) => {
        // A trim or a destroy can take away what a view was about to read. The room then has another turn.
        if (stateOf(await storage.roomOrMarker(room.name)).erasures === state.erasures) throw error;
        if (pending.has(room)) pending.add(room.name, undefined);
        outcome.more = true;
      },
    );
    if (!step || !pending.has(room)) return undefined;
    lease.requireTrusted();
    return {
      reply: this.#frame(room.name, step, sent.last + 1),
      advance: () => {
        sent.add(room.name, step.bookmark, step.messages?.length ?? 0);
        outcome.sentSeq = step.bookmark.seq;
        outcome.more = hasMore(step.bookmark, state);
        onFrame(room.name);
      },
    };
  }

  async #read(
    name: string,
    version: number | undefined,
  ): Promise<{ view: RoomView | undefined; bookmark: Bookmark }> {
    const { storage } = this.#tools;
    // Taken first, since a commit may move it to the store during the wait.
    const sent = this.#parts.sent.bookmarkIn(name);
    const [view, stored] = await Promise.all([
      storage.roomOrMarker(name, version),
      this.#parts.lease.bookmarks.get(name),
    ]);
    const bookmark = stored ? further(sent, stored) : (sent ?? UNREAD);
    // Another replica may have sent from a later view than this one has.
    return { bookmark, view: isAheadOf(bookmark, stateOf(view)) ? await storage.roomOrMarker(name) : view };
  }

  async #setAside(room: PendingRoom, { detail }: Refusal): Promise<void> {
    const { pending, outlet, sent } = this.#parts;
    const reported = this.damaged.get(room.name) === detail;
    this.damaged.set(room.name, detail);
    pending.remove(room);
    if (!reported)
      await outlet.send({ room: room.name, damage: { detail }, position: this.#position(sent.last) });
  }

  #frame(room: string, { messages = [], fields }: Step, number: number): Frame {
    const others = create(ConsumeResponseSchema, { room, ...fields, position: this.#position(number) });
    return frameOfMessages(
      ConsumeResponseSchema.field.messages.number,
      messages,
      toBinary(ConsumeResponseSchema, others),
    );
  }

  #position(frame: number): Buffer {
    const { lease, workerId } = this.#parts;
    return encodePosition(lease.group.name, { replica: this.#tools.replica, worker: workerId, frame });
  }
}
