import { Frame } from "@postroom/server/rpc/frame";
import type { Draft } from "@postroom/server/rpc/handlers";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { roomNotFound } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import { mayHaveRejoined } from "../../signals/recent-joins.js";
import type { SignalQueue } from "../../signals/signal-queue.js";
import type { RoomView } from "../../storage/room-view.js";
import type { RoomNews } from "../../storage/storage.js";
import type { SubscriptionTools } from "../delivery-tools.js";
import { atEndOf, type Bookmark, hasMore, startingAfter } from "../engine/bookmark.js";
import { readRoom } from "../engine/reading.js";
import { bytesAhead, nextStep, readAhead, type Step } from "../engine/step.js";
import { StateSender } from "../state/state-sender.js";
import type { Received } from "./lost-history.js";
import type { Following } from "./room-source.js";
import { leftFrame, stepFrame } from "./step-frame.js";

/** One room of a subscription: its bookmark there, and how new a view of the room it must read next. */
export class FollowedRoom {
  readonly name: string;
  /** What the reads since the last `refresh` ran into. */
  damage: Refusal | undefined;
  readonly #tools: SubscriptionTools;
  readonly #following: Following;
  readonly #signals: SignalQueue;
  #bookmark: Bookmark | undefined;
  /** The time of the message at the bookmark, if that was the last to be sent. */
  #epochMs: number | undefined;
  /** The state in which the bookmark was found. */
  #backlog: RoomState | undefined;
  /** Only with state, and only while there is a bookmark. */
  #stateSender: StateSender | undefined;
  /** Messages and state take turns, so that a flood of either does not hold up the other. */
  #stateGoesNext = true;
  /** The member is out of the room, and has yet to be told. */
  #leaveUnsent = false;
  /** From sending the notice of a destroy until a later room of the name is looked for. */
  #destroySent = false;
  /** The state in which the bookmark was last looked for, or a later one with no join or leave since. */
  #membershipSeen: RoomState | undefined;
  #newestHeard: RoomNews = { version: 0, headSeq: 0 };
  /** At the start, and after news may have been missed, the next read must be a current one. */
  #inDoubt = true;
  #lastRead: RoomState | undefined;
  /** News of a join can come before the join itself, so the room stays watched until that is seen. */
  #joinExpected = true;

  constructor(name: string, tools: SubscriptionTools, following: Following, signals: SignalQueue) {
    this.name = name;
    this.#tools = tools;
    this.#following = following;
    this.#signals = signals;
  }

  /** Takes a room up again from its `restingState`. */
  resumeFrom(state: RoomState): this {
    this.#bookmark = atEndOf(state);
    this.#epochMs = state.headEpochMs;
    if (this.#following.withState)
      this.#stateSender = StateSender.atEndOf(this.name, this.#following.member, state, this.#tools.era);
    this.#membershipSeen = state;
    this.#newestHeard = state;
    this.#inDoubt = false;
    this.#joinExpected = false;
    return this;
  }

  /** Once all of the room has been sent, the state that was read last says all that this object does. */
  get restingState(): RoomState | undefined {
    const state = this.#lastRead;
    const settled = state && !this.#joinExpected && this.#newestHeard.version === state.version;
    if (!settled || this.#stateSender?.restsAt(state) === false) return undefined;
    return this.#bookmark?.seq === state.headSeq && !this.hasMore ? state : undefined;
  }

  get received(): Received | undefined {
    const [bookmark, state] = [this.#bookmark, this.#lastRead];
    const atHead = state && state.incarnation === bookmark?.incarnation && state.headSeq === bookmark.seq;
    return bookmark && { room: this.name, bookmark, epochMs: atHead ? state.headEpochMs : this.#epochMs };
  }

  /** Some of what the room held when the bookmark was found is still unsent. */
  get inBacklog(): boolean {
    return this.#isBehind(this.#backlog) || this.#stateSender?.pastBacklog === false;
  }

  /** The subscriber has left and no join is expected, so the room can be dropped. */
  get left(): boolean {
    return !this.#bookmark && !this.#joinExpected;
  }

  get hasMore(): boolean {
    return this.hasMoreStored || (!!this.#lastRead && !this.damage && this.#signals.has(this.name));
  }

  /** Whether the view that was read last holds more to send. */
  get hasMoreStored(): boolean {
    const state = this.#lastRead;
    if (!state || this.damage) return false;
    return (
      this.#isBehind(state) || this.#leaveUnsent || this.#destroySent || !!this.#stateSender?.hasMore(state)
    );
  }

  get bytesDue(): number {
    const [bookmark, state] = [this.#bookmark, this.#lastRead];
    if (!bookmark || !state) return 0;
    const stateBytes = this.#stateSender?.bytesDue(state) ?? 0;
    return bytesAhead(bookmark, state) + stateBytes + this.#signals.bytesDue(this.name);
  }

  get lag(): number {
    return this.#bookmark ? Math.max(0, this.#newestHeard.headSeq - this.#bookmark.seq) : 0;
  }

  /** Takes news of a commit. Undefined means that anything may have happened, a join included. */
  hear(news: RoomNews | undefined): void {
    if (!news) {
      this.#inDoubt = true;
      this.#joinExpected = true;
    } else if (news.version > this.#newestHeard.version) this.#newestHeard = news;
  }

  /** Reads how the room stands, and whether the subscriber is in it. */
  refresh(withOthers: boolean): Promise<void> {
    const inDoubt = this.#inDoubt;
    this.#inDoubt = false;
    this.damage = undefined;
    const atLeast = inDoubt ? undefined : this.#newestHeard.version;
    return readRoom(this.#tools.storage, this.name, atLeast, async (room) => {
      if (room) await this.#take(room);
      if (room && inDoubt) this.#stateSender?.noteMissedNews(room.state);
      if (this.#bookmark && !this.#inDoubt) this.#joinExpected = false;
      if (withOthers && room && this.#bookmark)
        await readAhead(room, this.#bookmark, this.#tools.era.messageFrames);
    }).catch(this.#noteDamage);
  }

  /** The next frame. It takes a view of its own, since it may have waited long for memory. */
  next(bytesMax: number): Promise<Draft | undefined> {
    const atLeast = Math.max(this.#newestHeard.version, this.#stateSender?.versionNeeded ?? 0);
    const read = (room: RoomView | undefined): Promise<Draft | undefined> => this.#next(room, bytesMax);
    return readRoom(this.#tools.storage, this.name, atLeast, read).catch(this.#noteDamage);
  }

  readonly #noteDamage = (error: unknown): undefined => {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    this.damage = error;
  };

  async #next(room: RoomView | undefined, bytesMax: number): Promise<Draft | undefined> {
    if (!room) throw roomNotFound(this.name);
    const { state } = room;
    if (state !== this.#lastRead || this.#destroySent) await this.#take(room);
    if (this.#leaveUnsent) return this.#leaveNotice(room);
    const hasOther = this.#isBehind(state) || this.#signals.has(this.name);
    if (this.#stateSender?.hasMore(state) && (this.#stateGoesNext || !hasOther)) {
      this.#stateGoesNext = false;
      return this.#stateSender.next(room);
    }
    this.#stateGoesNext = true;
    const { conf, era, signals } = this.#tools;
    const arriving = this.#isBehind(state) && signals.arrivedBefore(state);
    if (arriving) await arriving;
    const clearing = this.#signals.clearing(this.name);
    if (clearing) await clearing;
    this.#signals.sift(this.name, state, !!this.#bookmark);
    if (!this.#bookmark) return undefined;
    const step = await nextStep(room, state, this.#bookmark, {
      frames: era.messageFrames,
      bytesMax,
      deletionsMax: conf.page_size_max,
      everyTrim: false,
      throughSeq: this.#signals.dueAfterSeq(this.name),
    });
    if (step.damage) throw step.damage;
    if (!step.messages && !step.notice) {
      // More may have come during the step.
      const clearingMore = this.#signals.clearing(this.name);
      if (clearingMore) await clearingMore;
      const due = this.#signals.next(this.name, state, step.bookmark.seq, bytesMax);
      const advance = (): void => {
        this.#advance(step);
        due?.advance?.();
      };
      return { reply: due?.reply, advance };
    }
    const reply =
      step.notice?.destroyed && this.#following.isInbox
        ? leftFrame({ room: this.name, destroyed: true })
        : stepFrame(this.name, step, this.#following.hiddenSeq(this.name));
    return { reply, advance: () => this.#advance(step) };
  }

  #advance({ bookmark, messages, notice }: Step): void {
    if (bookmark.seq !== this.#bookmark?.seq) this.#epochMs = messages?.lastEpochMs;
    this.#destroySent = notice?.destroyed === true;
    this.#bookmark = this.#destroySent ? undefined : bookmark;
  }

  /** A subscriber with state also gets the cursor that shows the leave. */
  async #leaveNotice(room: RoomView): Promise<Draft> {
    const { member, withState } = this.#following;
    const { destroyed, version } = room.state;
    const own =
      withState && !destroyed ? await this.#tools.era.stateFrames.of(room, [member], version) : undefined;
    const cursor = own?.frameFor(member);
    const notice = leftFrame({ room: this.name, destroyed });
    return {
      reply: cursor ? Frame.joined([cursor, notice]) : notice,
      advance: () => {
        this.#leaveUnsent = false;
      },
    };
  }

  #isBehind(state: RoomState | undefined): boolean {
    return !!this.#bookmark && !!state && hasMore(this.#bookmark, state);
  }

  async #take(room: RoomView): Promise<void> {
    const { state } = room;
    this.hear(state);
    const isDestroyed = (): boolean => (this.#bookmark?.incarnation ?? Infinity) < state.incarnation;
    // A destroy counts as a change of membership. Its notice is the bookmark's next step.
    if (this.#membershipSeen?.membershipChanges !== state.membershipChanges && !isDestroyed()) {
      await this.#findBookmark(room, state);
      if (!isDestroyed()) this.#membershipSeen = state;
    }
    const { member, withState } = this.#following;
    if (!withState || !this.#bookmark || isDestroyed()) this.#stateSender = undefined;
    else this.#stateSender ??= new StateSender(this.name, member, state, this.#tools.era);
    this.#destroySent = false;
    this.#lastRead = state;
  }

  async #findBookmark(room: RoomView, state: RoomState): Promise<void> {
    const { member, isInbox } = this.#following;
    if (this.#destroySent && !isInbox) throw roomNotFound(this.name, state);
    const cursor = member ? await room.cursor(member) : undefined;
    const before = this.#bookmark;
    const hiddenBefore = this.#following.hiddenSeq(this.name);
    const isFirstRead = !this.#lastRead && !before;
    const missedDestroy =
      isFirstRead && state.incarnation > 0 && (await this.#following.missedDestroy?.(this.name));
    const found = missedDestroy
      ? startingAfter(0, state.incarnation - 1)
      : this.#following.findBookmark(room, cursor, before);
    // The first read may find that the member has gone since the room was listed.
    const wasIn = isFirstRead ? cursor?.left === true || state.destroyed : !!before;
    // A leave that a join with from_now has already followed shows only in what is hidden.
    const hasLeft = found ? before && this.#following.hiddenSeq(this.name) > hiddenBefore : wasIn;
    if (isInbox && hasLeft) [this.#leaveUnsent, this.#stateSender] = [true, undefined];
    const mayHaveBeenOut = before
      ? mayHaveRejoined(this.#membershipSeen ?? state, room.state)
      : !isFirstRead || this.#following.hasCaughtUp || this.#signals.has(this.name);
    if (member && found && mayHaveBeenOut) this.#signals.doubtBefore(this.name, room.state, cursor);
    if (found !== before) [this.#bookmark, this.#epochMs, this.#backlog] = [found, undefined, state];
  }
}
