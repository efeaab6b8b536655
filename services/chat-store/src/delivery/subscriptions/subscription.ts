import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import type { Call, Draft } from "@postroom/server/rpc/handlers";
import type { Refusal } from "@postroom/shared/refusal";
import type { RoomState } from "../../rules/room-state.js";
import type { Signal } from "../../signals/signal.js";
import { SignalQueue } from "../../signals/signal-queue.js";
import type { RoomNews } from "../../storage/storage.js";
import type { SubscriptionTools } from "../delivery-tools.js";
import { ROOMS_AT_ONCE, readOneWrite } from "../engine/reading.js";
import { FollowedRoom } from "./followed-room.js";
import { type Received, receivedAllOf, refusalAfterLoss } from "./lost-history.js";
import type { RoomSource } from "./room-source.js";

/** No more rooms are listed while this many have a backlog, since each of those takes more memory. */
const BACKLOGS_MAX = 256;
const UNWATCHES_PER_TURN = 1000;
const NO_NEW_COMMIT: RoomNews = { version: 0, headSeq: 0 };

const ONE_FRAME_EACH = {
  bytesDue: (room: FollowedRoom): number => room.bytesDue,
  read: (room: FollowedRoom, bytesMax: number): Promise<Draft | undefined> => room.next(bytesMax),
  bytesOf: (draft: Draft | undefined): number =>
    draft?.reply instanceof Frame ? draft.reply.bytes.length : 0,
};

export type Outlet = Pick<Call, "signal" | "send" | "sendNext" | "turn" | "fail">;

/**
 * Sends one caller its rooms, a frame from each in turn. A room is watched before it is first read, and
 * any news marks it as ready to read again, so nothing falls between the backlog and the live messages.
 */
export class Subscription {
  readonly #tools: SubscriptionTools;
  readonly #outlet: Outlet;
  readonly #group: string;
  readonly #source: RoomSource;
  readonly #signals: SignalQueue;
  /**
   * Most rooms of an inbox have nothing to send. Such a room is kept as the state in which it was read last,
   * an object that other inboxes share. A room that has not been read yet is undefined.
   */
  readonly #followed = new Map<string, FollowedRoom | RoomState | undefined>();
  /** The rooms that may have something to send, in the order of their turns, each with its newest news. */
  readonly #ready = new Map<string, RoomNews | undefined>();
  readonly #inBacklog = new Set<string>();
  /** The rooms whose damage has been reported, and what was said. */
  #reported: Map<string, string> | undefined;
  /** The rooms whose frames the caller has yet to take, and how many of them the last write held. */
  readonly #sending: FollowedRoom[] = [];
  #roomsInWrite = 0;
  /** What the subscriber had when its era ended. */
  #received: Received[] | undefined;
  #fatalDamage: Refusal | undefined;
  #wake: (() => void) | undefined;
  /** A copy of `signal.aborted`, which is too slow to read at every step. */
  #ended: boolean;

  /** `group` is the key under which its turns are queued fairly while it works through a backlog. */
  constructor(tools: SubscriptionTools, outlet: Outlet, group: string, source: RoomSource) {
    this.#tools = tools;
    this.#outlet = outlet;
    this.#group = group;
    this.#source = source;
    this.#signals = new SignalQueue(
      tools.hub.signalMemory,
      tools.era.joins,
      tools.conf.signal_queue_bytes_max,
    );
    this.#ended = outlet.signal.aborted;
    outlet.signal.addEventListener("abort", () => {
      this.#ended = true;
      this.wake();
    });
  }

  get roomCount(): number {
    return this.#followed.size;
  }

  /** The most messages that wait for this caller in any room. */
  get lag(): number {
    let most = Math.max(0, ...this.#sending.map(({ lag }) => lag));
    for (const [name, news] of this.#ready) {
      const room = this.#followed.get(name);
      if (room instanceof FollowedRoom) most = Math.max(most, room.lag);
      else if (room && news) most = Math.max(most, news.headSeq - room.headSeq);
    }
    return most;
  }

  follows(name: string): boolean {
    return this.#followed.has(name);
  }

  /** Adds a room, or expects a join in it. It is dropped once `findBookmark` has given a bookmark and then none. */
  follow(name: string): void {
    const sharedName = this.#tools.hub.rooms.watch(name, this.#hear);
    if (this.#source.withState) this.#tools.era.cursorChanges.watch(sharedName, this.#hearOfCursors);
    if (!this.follows(name)) {
      this.#followed.set(sharedName, undefined);
      this.#inBacklog.add(sharedName);
    }
    this.#hear(sharedName, undefined);
  }

  wake(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  /**
   * Runs until the call ends. Damage that cannot be reported ends it too, after the other rooms' backlogs. `room` is
   * what the frames that are about the whole call name.
   */
  async run(room: string): Promise<never> {
    const { era, storage, hub, signals } = this.#tools;
    this.#signals.missedAny = signals.isCutOff;
    era.onEnd.add(this.#noteReceived);
    hub.onMissedSignals.add(this.#noteMissedSignals);
    try {
      for (let announced = false; ; ) {
        if (this.#ended) throw this.#outlet.signal.reason;
        era.requireCurrent();
        if (this.#source.listing && this.#inBacklog.size < BACKLOGS_MAX) {
          await this.#outlet.turn("bulk", this.#group);
          await this.#source.followMore?.();
        } else if (this.#inBacklog.size === 0 && (this.#fatalDamage || !announced)) {
          if (this.#fatalDamage) throw this.#fatalDamage;
          announced = true;
          await this.#source.caughtUp();
          await this.#send(Frame.encode(SubscribeResponseSchema, { room, caughtUp: true }));
        } else if (this.#signals.missedAny) {
          this.#signals.missedAny = false;
          await this.#send(Frame.encode(SubscribeResponseSchema, { room, signalsLost: true }));
        } else if (this.#ready.size > 0) {
          await this.#sendSome();
        } else {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
      }
    } catch (error) {
      if (!this.#received) throw error;
      throw await refusalAfterLoss(storage, this.#received, () => this.#outlet.turn("bulk", this.#group));
    } finally {
      era.onEnd.delete(this.#noteReceived);
      hub.onMissedSignals.delete(this.#noteMissedSignals);
      await this.#unwatchAll();
    }
  }

  readonly #noteReceived = (): void => {
    this.#received = [...this.#followed].flatMap(
      ([name, room]) =>
        (room instanceof FollowedRoom ? room.received : room && receivedAllOf(name, room)) ?? [],
    );
    this.wake();
  };

  readonly #noteMissedSignals = (): void => {
    this.#signals.dropAll();
    this.#signals.missedAny = true;
    this.wake();
  };

  readonly #hear = (name: string, heard: RoomNews | Signal | undefined): void => {
    const isSignal = heard && "encoded" in heard;
    if (isSignal) this.#signals.add(heard);
    // News is kept for as long as its room is, and must not keep a signal's bytes.
    const news = isSignal ? { version: heard.version, headSeq: heard.headSeq } : heard;
    const room = this.#followed.get(name);
    if (room instanceof FollowedRoom) room.hear(news);
    const earlier = this.#ready.has(name) ? this.#ready.get(name) : news;
    this.#ready.set(name, earlier && news && (news.version > earlier.version ? news : earlier));
    this.wake();
  };

  /** Changes that were held have been released. They are of commits that the room has heard of already. */
  readonly #hearOfCursors = (name: string): void => this.#hear(name, NO_NEW_COMMIT);

  /** Reads the next few rooms, and sends a frame of each that has one. */
  async #sendSome(): Promise<void> {
    const rooms: FollowedRoom[] = [];
    for (const name of this.#ready.keys()) if (rooms.push(this.#takeUp(name)) === ROOMS_AT_ONCE) break;
    const lane = rooms.some((room) => room.hasMoreStored || this.#inBacklog.has(room.name))
      ? "bulk"
      : "prompt";
    // Live messages are grouped by room, so that a room with thousands of subscribers delays no other room.
    const group = lane === "bulk" ? this.#group : rooms[0]?.name;
    await this.#outlet.turn(lane, group);
    for (const { name } of rooms) this.#ready.delete(name);
    await Promise.all(rooms.map((room) => room.refresh(rooms.length > 1)));
    for (const room of rooms.splice(0)) {
      if (room.hasMore) this.#sending.push(room);
      else if (room.damage) await this.#setAside(room.name, room.damage);
      else this.#endTurn(room);
    }
    while (this.#sending.length > 0) {
      await this.#outlet.sendNext(lane, (bytesMax) => this.#draft(bytesMax), group);
      for (const room of this.#sending.splice(0, this.#roomsInWrite)) {
        if (room.damage) await this.#setAside(room.name, room.damage);
        else this.#endTurn(room);
      }
      if (this.#sending.length > 0) await this.#outlet.turn(lane, group);
    }
  }

  async #draft(bytesMax: number): Promise<Draft> {
    const drafts = await readOneWrite(this.#sending, bytesMax, ONE_FRAME_EACH);
    const frames = drafts.map((draft) => draft?.reply).filter((reply) => reply instanceof Frame);
    return {
      reply: frames.length > 0 ? Frame.joined(frames) : undefined,
      advance: () => {
        this.#tools.era.requireCurrent();
        this.#roomsInWrite = drafts.length;
        for (const draft of drafts) draft?.advance?.();
      },
    };
  }

  #send(frame: Frame): Promise<void> {
    this.#tools.era.requireCurrent();
    return this.#outlet.send(frame);
  }

  #endTurn(room: FollowedRoom): void {
    const { name } = room;
    if (!room.inBacklog) this.#inBacklog.delete(name);
    if (room.hasMore) this.#ready.set(name, NO_NEW_COMMIT);
    else if (room.left) this.#drop(name);
    else if (this.#followed.size > 1) this.#followed.set(name, room.restingState ?? room);
  }

  #takeUp(name: string): FollowedRoom {
    const kept = this.#followed.get(name);
    if (kept instanceof FollowedRoom) return kept;
    const room = new FollowedRoom(name, this.#tools, this.#source, this.#signals);
    if (kept) room.resumeFrom(kept).hear(this.#ready.get(name));
    this.#followed.set(name, room);
    return room;
  }

  /** The room keeps its bookmark, and is tried again whenever there is news of it. */
  async #setAside(name: string, damage: Refusal): Promise<void> {
    this.#inBacklog.delete(name);
    const frame = this.#source.damageFrame?.(name, damage);
    if (!frame) this.#fatalDamage = damage;
    else if (this.#reported?.get(name) !== damage.detail) {
      this.#reported = (this.#reported ?? new Map()).set(name, damage.detail);
      await this.#send(frame);
    }
  }

  #unwatch(name: string): void {
    this.#tools.hub.rooms.unwatch(name, this.#hear);
    this.#signals.forget(name);
    if (this.#source.withState) this.#tools.era.cursorChanges.unwatch(name, this.#hearOfCursors);
  }

  #drop(name: string): void {
    this.#unwatch(name);
    this.#followed.delete(name);
    this.#ready.delete(name);
    this.#reported?.delete(name);
    this.#source.dropped?.(name);
  }

  /** A lost connection can end hundreds of large inboxes at once, so this takes turns too. */
  async #unwatchAll(): Promise<void> {
    let count = 0;
    for (const name of this.#followed.keys()) {
      this.#unwatch(name);
      // The call has ended, so `turn` rejects, but only after it has waited for its turn.
      if (++count % UNWATCHES_PER_TURN === 0) await this.#outlet.turn("bulk", this.#group).catch(() => {});
    }
  }
}
