import type * as wire from "@postroom/contracts/chat";
import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import type { Listing } from "../listing.js";
import type { CallOptions } from "../options.js";
import { CURSOR, MESSAGE, passedOn } from "../passed-on.js";
import { checked, type Plain, type Request } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import type { Appender } from "./appender.js";
import { history } from "./history.js";
import { landmarksOf } from "./landmarks.js";
import type { Signaller } from "./signaller.js";
import type { SmallCalls } from "./small-calls.js";
import type { Subscriptions } from "./subscriptions.js";
import type { Trails } from "./trails.js";
import type {
  Appended,
  Badge,
  ChatEvent,
  Conversation,
  Cursor,
  Device,
  InboxEvent,
  InboxRequest,
  MemberUpdate,
  Message,
  NewMessage,
  NewSignal,
  Room,
  RoomRequest,
  StateEvent,
  SubscribeOptions,
  WithoutState,
} from "./types.js";

const rpc = ChatStoreService.method;

interface Parts {
  readonly connection: Connection;
  readonly appender: Appender;
  readonly signaller: Signaller;
  readonly smallCalls: SmallCalls;
  readonly trails: Trails;
  readonly subscriptions: Subscriptions;
}

/**
 * Those of a ChatClient's calls that can also be made for a member, through `as`. One that names a seq and is given no
 * landmark sends that of the message which the client was given.
 */
export class MemberCalls {
  readonly #connection: Connection;
  readonly #appender: Appender;
  readonly #signaller: Signaller;
  readonly #smallCalls: SmallCalls;
  readonly #trails: Trails;
  readonly #subscriptions: Subscriptions;

  constructor({ connection, appender, signaller, smallCalls, trails, subscriptions }: Parts) {
    this.#connection = connection;
    this.#appender = appender;
    this.#signaller = signaller;
    this.#smallCalls = smallCalls;
    this.#trails = trails;
    this.#subscriptions = subscriptions;
  }

  async getRoom(request: Request<wire.GetRoomRequest, "room">, options?: CallOptions): Promise<Room> {
    return (await this.#smallCalls.call(rpc.getRoom, checked(rpc.getRoom.input, request), options))
      .room as Room;
  }

  /**
   * Stores a message exactly once. Appends to one room are stored in the order of the calls, awaited or not, and those
   * made together share a flush. A message that was read may be passed here, and keeps its links and mentions.
   */
  append(message: NewMessage, options?: CallOptions): Promise<Appended> {
    return this.#appender.append(message, options);
  }

  /**
   * Passes a few bytes to the room's live subscribers, at most once: if the connection breaks under it, it throws.
   * One sender's signals to a room go in the order of the calls.
   */
  signal(request: NewSignal, options?: CallOptions): Promise<void> {
    return this.#signaller.send(request, options);
  }

  /** One page of history: the log, the timeline or one thread. */
  async fetch(
    request: Request<wire.FetchRequest, "room">,
    options?: CallOptions,
  ): Promise<Plain<wire.FetchResponse>> {
    const range = checked(rpc.fetch.input, request);
    const { room = "", afterSeq, beforeSeq, newestFirst, asMember } = range;
    range.landmark ??= this.#trails.toRead(room, { asMember }, newestFirst ? beforeSeq : afterSeq);
    try {
      const page = await this.#smallCalls.call(rpc.fetch, range, options);
      this.#trails.add(room, { asMember }, landmarksOf(page.messages));
      return page;
    } catch (error) {
      if (isRefusal(error, "HISTORY_CHANGED")) this.#trails.noteChangeReported(room, { asMember });
      throw error;
    }
  }

  /** Every message of a range, or the first `limit`. Throws HISTORY_CHANGED if a trim or a restore overtakes it. */
  history(request: Request<wire.FetchRequest, "room">, options?: CallOptions): AsyncGenerator<Message, void> {
    return history(request, (range) => this.fetch(range, options));
  }

  /**
   * The member's backlog in a room, `caught_up`, then live events. No message is yielded twice, and a slow loop holds
   * the stream back at about 1 MiB. Throws NOT_A_MEMBER if the member is put out, and HISTORY_CHANGED after a restore.
   */
  subscribe(request: RoomRequest & WithoutState, options?: SubscribeOptions): AsyncGenerator<ChatEvent, void>;
  /** With `withState`, it also yields the room and its cursors as they change. */
  subscribe(request: RoomRequest, options?: SubscribeOptions): AsyncGenerator<ChatEvent | StateEvent, void>;
  subscribe(request: RoomRequest, options?: SubscribeOptions): AsyncGenerator<ChatEvent | StateEvent, void> {
    return this.#subscriptions.room(request, options);
  }

  /** As `subscribe`, for every room that the member has joined. */
  inbox(request: InboxRequest & WithoutState, options?: SubscribeOptions): AsyncGenerator<InboxEvent, void>;
  /** With `withState`, it also yields each room and its cursors as they change. */
  inbox(request: InboxRequest, options?: SubscribeOptions): AsyncGenerator<InboxEvent | StateEvent, void>;
  inbox(request: InboxRequest, options?: SubscribeOptions): AsyncGenerator<InboxEvent | StateEvent, void> {
    return this.#subscriptions.inbox(request, options);
  }

  /** Moves a cursor forward. Marking read also marks delivered. */
  async ack(
    request: Request<wire.AckRequest, "room" | "member">,
    options?: CallOptions,
  ): Promise<{ cursor: Cursor; advanced: boolean }> {
    const receipt = checked(rpc.ack.input, passedOn(request, CURSOR, ["deliveredSeq", "readSeq"]));
    const { room = "", deliveredSeq = 0, readSeq = 0 } = receipt;
    receipt.landmark ??= this.#trails.toWrite(room, receipt, Math.max(deliveredSeq, readSeq));
    const { cursor, advanced } = await this.#smallCalls.call(rpc.ack, receipt, options);
    return { cursor: cursor as Cursor, advanced };
  }

  /** Drops a device's delivered marks in every room, which frees its place among the member's devices. */
  async forgetDevice(request: Plain<wire.ForgetDeviceRequest>, options?: CallOptions): Promise<void> {
    await this.#connection.unary(rpc.forgetDevice, request, options);
  }

  listDevices(request: Plain<wire.ListDevicesRequest>, options?: CallOptions): Listing<Device> {
    return this.#connection.list(rpc.listDevices, request, options, (page) => page.devices);
  }

  /** Mutes a room for a member, or sets the member's metadata there. */
  async updateMember(request: MemberUpdate, options?: CallOptions): Promise<Cursor> {
    const update = passedOn(request, CURSOR, ["muted", "metadata"]);
    return (await this.#connection.unary(rpc.updateMember, update, options)).cursor as Cursor;
  }

  /** The number for each member's app icon, in the order of the request. */
  async getBadges(request: Plain<wire.GetBadgesRequest>, options?: CallOptions): Promise<Badge[]> {
    return (await this.#connection.unary(rpc.getBadges, request, options)).badges;
  }

  /** Puts a member out of a room, until it is joined again. */
  async leaveRoom(request: Plain<wire.LeaveRoomRequest>, options?: CallOptions): Promise<Cursor> {
    return (await this.#connection.unary(rpc.leaveRoom, passedOn(request, CURSOR), options)).cursor as Cursor;
  }

  listMembers(request: Request<wire.ListMembersRequest, "room">, options?: CallOptions): Listing<Cursor> {
    return this.#connection.list(rpc.listMembers, request, options, (page) => page.cursors);
  }

  listInbox(request: Request<wire.ListInboxRequest, "member">, options?: CallOptions): Listing<Cursor> {
    return this.#connection.list(rpc.listInbox, request, options, (page) => page.cursors);
  }

  /** The rooms that a member has joined, newest activity first. */
  listConversations(
    request: Request<wire.ListConversationsRequest, "member">,
    options?: CallOptions,
  ): Listing<Conversation> {
    return this.#connection.list(
      rpc.listConversations,
      request,
      options,
      (page) => page.conversations as Conversation[],
    );
  }

  /** Hides the body of a message, and of its edits. */
  deleteMessage(
    request: Request<wire.DeleteMessageRequest, "room" | "seq">,
    options?: CallOptions,
  ): Promise<Plain<wire.DeleteMessageResponse>> {
    const { room, seq, epochMs, landmark: given }: typeof request & { epochMs?: number } = { ...request };
    const to = { member: request?.asMember, asMember: request?.asMember };
    const landmark =
      given ?? (epochMs === undefined ? this.#trails.toWrite(room, to, seq) : { seq, epochMs });
    const deletion = passedOn(request, MESSAGE, ["seq"]);
    return this.#connection.unary(
      rpc.deleteMessage,
      landmark ? { ...deletion, landmark } : deletion,
      options,
    );
  }
}
