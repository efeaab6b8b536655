import type { DescMethod } from "@bufbuild/protobuf";
import { ChatStoreService } from "@postroom/contracts/chat";
import { invalidField, isRefusal } from "@postroom/shared/refusal";
import { requireKnown } from "../arguments.js";
import { decode, encode } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { Acker, type Reader } from "./acker.js";
import { deletedEvent, deletedEvents, messageEvent } from "./events.js";
import { landmarksOf } from "./landmarks.js";
import { roomGone, saysDestroyed } from "./reader-refusals.js";
import { type Loop, type Resumption, resumeInbox, resumeRoom } from "./resumption.js";
import { Seen } from "./seen.js";
import type { SmallCalls } from "./small-calls.js";
import type { Trails } from "./trails.js";
import type {
  ChatEvent,
  InboxEvent,
  InboxRequest,
  Landmark,
  RoomRequest,
  StateEvent,
  SubscribeOptions,
} from "./types.js";

const rpc = ChatStoreService.method;

/** The event loops of one client. */
export class Subscriptions {
  readonly #connection: Connection;
  readonly #smallCalls: SmallCalls;
  readonly #trails: Trails;
  readonly #ackers = new Set<Acker>();
  #stopped = false;

  constructor(connection: Connection, smallCalls: SmallCalls, trails: Trails) {
    this.#connection = connection;
    this.#smallCalls = smallCalls;
    this.#trails = trails;
  }

  room(request: RoomRequest, options?: SubscribeOptions): AsyncGenerator<ChatEvent | StateEvent, void> {
    // Only an inbox yields `damaged` and `left`.
    return this.#events(
      rpc.subscribe,
      request,
      (loop) => resumeRoom(loop, request),
      options,
    ) as AsyncGenerator<ChatEvent | StateEvent, void>;
  }

  inbox(request: InboxRequest, options?: SubscribeOptions): AsyncGenerator<InboxEvent | StateEvent, void> {
    return this.#events(rpc.subscribeInbox, request, (loop) => resumeInbox(loop, request), options);
  }

  /** Sends the acks that are due in open loops, and stops the loops, since later messages could not be acked. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#ackers].map((acker) => acker.close()));
  }

  async *#events(
    method: DescMethod,
    request: Reader,
    resume: (loop: Loop) => Resumption | Promise<Resumption>,
    options: SubscribeOptions = {},
  ): AsyncGenerator<InboxEvent | StateEvent, void> {
    // Encoding refuses a malformed request before any field of it is used.
    encode(method.input, request);
    requireKnown("options", options, ["signal", "timeoutMs", "ack", "onAckLost"]);
    const { ack = "auto", onAckLost, ...callOptions } = options;
    if (ack !== "auto" && ack !== "manual") throw invalidField("ack", 'must be "auto" or "manual"');

    const lifetime = this.#connection.lifetime(callOptions);
    const { signal } = lifetime;
    const acker = new Acker(this.#smallCalls, request, (error) => lifetime.abort(error));
    const seen = new Seen();
    const { member } = request;
    // An inbox is always made for its member, though its request has no field that says so.
    const to = { member, asMember: method === rpc.subscribe ? request.asMember : member };
    const acks = ack === "auto" && Boolean(member);
    let [hasBegun, caughtUp, inBacklog] = [false, false, true];
    const forget = (room: string, destroyed: boolean): void => {
      seen.noteOut(room, destroyed);
      acker.forget(room);
      this.#trails.forget(room, destroyed ? { member } : to);
    };
    function* putOut(room: string, destroyed: boolean): Generator<InboxEvent> {
      // Each new stream repeats a notice that has no receipt yet. One that comes live is always news.
      if (!inBacklog || !seen.knowsOut(room, destroyed)) {
        forget(room, destroyed);
        if (destroyed) yield { type: "destroyed", room };
        if (method === rpc.subscribe) throw roomGone(room);
        yield { type: "left", room };
      }
      if (acks) acker.finishedLeft(room);
    }
    this.#ackers.add(acker);
    try {
      const call = { signal, timeoutMs: Infinity };
      const resumption = await resume({ connection: this.#connection, trails: this.#trails, seen, call });
      const nextRequest = (): object => {
        inBacklog = true;
        if (hasBegun) seen.noteSignalsLost();
        return resumption.request();
      };
      for await (const frame of this.#connection.follow(method, nextRequest, lifetime)) {
        if (this.#stopped) return;
        hasBegun = true;
        // The frames of Subscribe have some of these fields, under the same numbers.
        const delivery = decode(rpc.subscribeInbox.output, frame);
        const { room, trimmedThroughSeq: throughSeq } = delivery;
        const checking = resumption.check?.(delivery);
        if (checking) for (const destroyed of await checking) yield* putOut(destroyed, true);
        if (delivery.left || delivery.destroyed) yield* putOut(room, delivery.destroyed);
        else seen.noteIn(room);
        if (delivery.signalsLost) seen.noteSignalsLost(room);
        for (const lostIn of seen.takeSignalsLost()) yield { type: "signals_lost", room: lostIn };
        // Signals go before messages, since a message often ends what they announced.
        for (const { sender, body } of delivery.signals) {
          if (seen.addSignal(room)) yield { type: "signals_lost", room };
          lifetime.throwIfOver();
          if (this.#stopped) return;
          yield { type: "signal", room, sender, body };
        }
        if (throughSeq > 0) {
          if (seen.addTrim(room, throughSeq)) yield { type: "trimmed", room, throughSeq };
          if (acks && throughSeq > (seen.last(room)?.seq ?? 0)) acker.finished(room, throughSeq);
        }
        const landmarks = landmarksOf(delivery.messages);
        this.#trails.add(room, to, landmarks);
        // Deletions go first: once a later message is acked, no subscription names them again.
        for (const event of deletedEvents(delivery)) {
          lifetime.throwIfOver();
          if (seen.addDeletion(room, event.seq)) yield event;
        }
        let index = 0;
        for (const message of delivery.messages) {
          const { seq, deleted } = message;
          lifetime.throwIfOver();
          if (this.#stopped) return;
          const isNew = seen.advance(room, landmarks[index++] as Landmark);
          if (!deleted) seen.forgetDeletion(room, seq);
          if (isNew && !deleted) yield messageEvent(room, message);
          else if (deleted && seen.addDeletion(room, seq)) yield deletedEvent(room, message);
          // A repeat is acked too, since a restore may have taken back the first ack.
          if (acks) acker.finished(room, seen.last(room) as Landmark);
        }
        if (delivery.roomState) yield { type: "room", room: delivery.roomState };
        for (const cursor of delivery.cursors) {
          lifetime.throwIfOver();
          yield { type: "cursor", cursor };
        }
        if (delivery.damage) yield { type: "damaged", room, ...delivery.damage };
        if (delivery.caughtUp) inBacklog = false;
        if (delivery.caughtUp && !caughtUp) {
          caughtUp = true;
          yield { type: "caught_up" };
        }
      }
    } catch (error) {
      if (saysDestroyed(error)) {
        const room = error.metadata.room ?? "";
        forget(room, true);
        yield { type: "destroyed", room };
        throw roomGone(room);
      }
      if (isRefusal(error, "HISTORY_CHANGED")) this.#trails.noteChangeReported(error.metadata.room ?? "", to);
      if (!this.#connection.isClosing(error)) throw error;
    } finally {
      lifetime.release();
      await acker.close();
      this.#ackers.delete(acker);
      if (acker.failure) onAckLost?.(acker.failure);
    }
  }
}
