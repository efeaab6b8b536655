import type * as wire from "@postroom/contracts/chat";
import { ChatStoreService } from "@postroom/contracts/chat";
import { whole } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { CURSOR, passedOn } from "../passed-on.js";
import type { Plain, Request } from "../plain.js";
import { Connection } from "../transport/connection.js";
import { download } from "../transport/transfer.js";
import { Appender } from "./appender.js";
import {
  type Compaction,
  type CompactOptions,
  destroyRoom,
  type EraseMemberOptions,
  type MemberErasure,
  runJob,
} from "./erasure.js";
import { FeedLoops } from "./feed-loops.js";
import type {
  ConsumeOptions,
  ConsumeRequest,
  FeedLoop,
  Group,
  GroupImport,
  GroupPiece,
} from "./feed-types.js";
import { deleteGroup, importGroup } from "./groups.js";
import { history } from "./history.js";
import { LandmarkCalls } from "./landmark-calls.js";
import { Trails } from "./landmarks.js";
import { openRoom } from "./open-room.js";
import { SmallCalls } from "./small-calls.js";
import { Subscriptions } from "./subscriptions.js";
import { importRoom, type RoomImport } from "./transfer.js";
import type {
  Appended,
  ChatClientOptions,
  ChatEvent,
  Conversation,
  Cursor,
  ExportPiece,
  InboxEvent,
  InboxRequest,
  Message,
  NewMessage,
  NewRoom,
  Room,
  RoomRequest,
  RoomUpdate,
  StateEvent,
  SubscribeOptions,
} from "./types.js";

const rpc = ChatStoreService.method;

type WithoutState = { readonly withState?: false };
type InRoom = { readonly room: string };

/** A client of chat-store. It connects on first use, and reconnects, fails over and retries by itself. */
export class ChatClient {
  readonly #connection: Connection;
  readonly #appender: Appender;
  readonly #smallCalls: SmallCalls;
  readonly #trails = new Trails();
  readonly #landmarkCalls: LandmarkCalls;
  readonly #subscriptions: Subscriptions;
  readonly #feedLoops: FeedLoops;

  constructor(options: ChatClientOptions) {
    const { pendingAppendsMax = 100_000, pendingBytesMax = 256 * 1024 * 1024, ...shared } = { ...options };
    this.#connection = new Connection(shared);
    this.#smallCalls = new SmallCalls(this.#connection);
    this.#appender = new Appender(this.#connection, {
      appends: whole("pendingAppendsMax", pendingAppendsMax),
      bytes: whole("pendingBytesMax", pendingBytesMax),
    });
    this.#feedLoops = new FeedLoops(this.#connection);
    this.#landmarkCalls = new LandmarkCalls(this.#connection, this.#smallCalls, this.#trails);
    this.#subscriptions = new Subscriptions(this.#connection, this.#smallCalls, this.#trails);
  }

  /** Creates a room, or throws ROOM_EXISTS. If it has `members`, nobody else can read it. */
  openRoom(request: NewRoom, options?: CallOptions): Promise<Room> {
    return openRoom(this.#connection, request, options);
  }

  async getRoom(request: InRoom, options?: CallOptions): Promise<Room> {
    return (await this.#smallCalls.call(rpc.getRoom, request, options)).room as Room;
  }

  /** Changes a room's metadata or budgets. */
  async updateRoom(request: RoomUpdate, options?: CallOptions): Promise<Room> {
    return (await this.#connection.unary(rpc.updateRoom, request, options)).room as Room;
  }

  /** Stops appends. Reads, receipts and deletes go on. */
  async closeRoom(request: InRoom, options?: CallOptions): Promise<Room> {
    return (await this.#connection.unary(rpc.closeRoom, request, options)).room as Room;
  }

  async reopenRoom(request: InRoom, options?: CallOptions): Promise<Room> {
    return (await this.#connection.unary(rpc.reopenRoom, request, options)).room as Room;
  }

  listRooms(request: Request<wire.ListRoomsRequest> = {}, options?: CallOptions): AsyncGenerator<Room, void> {
    return this.#connection.pages(rpc.listRooms, request, options, (page) => page.rooms);
  }

  /** Stores a message exactly once. Appends to one room are stored in the order of the calls. */
  append(message: NewMessage, options?: CallOptions): Promise<Appended> {
    return this.#appender.append(message, options);
  }

  /** One page of history. */
  fetch(
    request: Request<wire.FetchRequest, "room">,
    options?: CallOptions,
  ): Promise<Plain<wire.FetchResponse>> {
    return this.#landmarkCalls.fetch(request, options);
  }

  /** Every message of a range, or the first `limit` of them, fetched a page at a time from one history. */
  history(request: Request<wire.FetchRequest, "room">, options?: CallOptions): AsyncGenerator<Message, void> {
    return history(request, (range) => this.fetch(range, options));
  }

  /** The member's backlog in a room, `caught_up`, then live events. No message is yielded twice. */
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

  /** Works for a group: yields its share of every room under the prefix, at least once, and commits as it goes. */
  consume(request: ConsumeRequest, options?: ConsumeOptions): FeedLoop {
    return this.#feedLoops.consume(request, options);
  }

  /** Commits a position from another client's Consume call. A `consume` loop makes its own commits. */
  commitPosition(
    request: Request<wire.CommitPositionRequest, "group" | "position">,
    options?: CallOptions,
  ): Promise<Plain<wire.CommitPositionResponse>> {
    return this.#connection.unary(rpc.commitPosition, request, options);
  }

  listGroups(
    request: Request<wire.ListGroupsRequest> = {},
    options?: CallOptions,
  ): AsyncGenerator<Group, void> {
    return this.#connection.pages(rpc.listGroups, request, options, (page) => page.groups);
  }

  deleteGroup(request: Plain<wire.DeleteGroupRequest>, options?: CallOptions): Promise<void> {
    return deleteGroup(this.#connection, request, options);
  }

  /** How far a group has got in each room. A break after the first piece is thrown, not retried. */
  exportGroup(
    request: Plain<wire.ExportGroupRequest>,
    options?: CallOptions,
  ): AsyncGenerator<GroupPiece, void> {
    return download(this.#connection, rpc.exportGroup, request, options);
  }

  /** Creates a group from an export, whole or not at all. Import its rooms first. */
  importGroup(request: GroupImport, options?: CallOptions): Promise<void> {
    return importGroup(this.#connection, request, options);
  }

  /** Moves a cursor forward. Marking read also marks delivered. */
  ack(
    request: Request<wire.AckRequest, "room" | "member">,
    options?: CallOptions,
  ): Promise<{ cursor: Cursor; advanced: boolean }> {
    return this.#landmarkCalls.ack(request, options);
  }

  /** Drops a device's delivered marks in every room, which frees its place among the member's devices. */
  async forgetDevice(request: Plain<wire.ForgetDeviceRequest>, options?: CallOptions): Promise<void> {
    await this.#connection.unary(rpc.forgetDevice, request, options);
  }

  /** Adds a room to a member's inbox. */
  async joinRoom(
    request: Request<wire.JoinRoomRequest, "room" | "member">,
    options?: CallOptions,
  ): Promise<Cursor> {
    return (await this.#connection.unary(rpc.joinRoom, passedOn(request, CURSOR), options)).cursor as Cursor;
  }

  async leaveRoom(request: Plain<wire.LeaveRoomRequest>, options?: CallOptions): Promise<Cursor> {
    return (await this.#connection.unary(rpc.leaveRoom, passedOn(request, CURSOR), options)).cursor as Cursor;
  }

  listMembers(
    request: Request<wire.ListMembersRequest, "room">,
    options?: CallOptions,
  ): AsyncGenerator<Cursor, void> {
    return this.#connection.pages(rpc.listMembers, request, options, (page) => page.cursors);
  }

  listInbox(
    request: Request<wire.ListInboxRequest, "member">,
    options?: CallOptions,
  ): AsyncGenerator<Cursor, void> {
    return this.#connection.pages(rpc.listInbox, request, options, (page) => page.cursors);
  }

  /** The rooms that a member has joined, newest activity first. It asks for a page only as the loop needs it. */
  listConversations(
    request: Request<wire.ListConversationsRequest, "member">,
    options?: CallOptions,
  ): AsyncGenerator<Conversation, void> {
    return this.#connection.pages(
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
    return this.#landmarkCalls.deleteMessage(request, options);
  }

  /** Erases the body, sender and key of messages. It needs the conf row allow_erase. */
  eraseMessages(
    request: Request<wire.EraseMessagesRequest, "room" | "seqs">,
    options?: CallOptions,
  ): Promise<Plain<wire.EraseMessagesResponse>> {
    return this.#connection.unary(rpc.eraseMessages, request, options);
  }

  /**
   * Erases a member's messages, cursors and devices in every room. It needs the conf row allow_erase, and has no
   * deadline unless one is given.
   */
  eraseMember(
    request: Request<wire.EraseMemberRequest, "member">,
    options?: EraseMemberOptions,
  ): Promise<MemberErasure> {
    return runJob(this.#connection, rpc.eraseMember, request, options);
  }

  /**
   * Removes a room's oldest messages: those through `throughSeq`, or those before `beforeMs`. It needs the conf row
   * allow_erase.
   */
  async trimRoom(
    request: Request<wire.TrimRoomRequest, "room">,
    options?: CallOptions,
  ): Promise<{ room: Room; trimmedCount: number; trimmedBytes: number }> {
    const { room, ...trimmed } = await this.#connection.unary(rpc.trimRoom, request, options);
    return { room: room as Room, ...trimmed };
  }

  /**
   * Removes a room with all that it holds. Gives the room as it last was, unless it was destroyed already. It needs
   * the conf row allow_erase.
   */
  async destroyRoom(
    request: Request<wire.DestroyRoomRequest, "room">,
    options?: CallOptions,
  ): Promise<Plain<wire.DestroyRoomResponse>> {
    const destroyed = await destroyRoom(this.#connection, request, options);
    if (destroyed.room && !request.dryRun) this.#trails.forgetRoom(request.room);
    return destroyed;
  }

  /**
   * Removes what was erased from the store's bytes, and frees the space. It needs the conf row allow_erase, and has
   * no deadline unless one is given.
   */
  compact(request: Request<wire.CompactRequest> = {}, options?: CompactOptions): Promise<Compaction> {
    return runJob(this.#connection, rpc.compact, request, options);
  }

  auditRoom(request: InRoom, options?: CallOptions): Promise<Plain<wire.AuditRoomResponse>> {
    return this.#connection.unary(rpc.auditRoom, request, options);
  }

  /** One moment of a room as plane text. A break after the first piece is thrown, not retried. */
  exportRoom(request: InRoom, options?: CallOptions): AsyncGenerator<ExportPiece, void> {
    return download(this.#connection, rpc.exportRoom, request, options);
  }

  /** Creates a room from plane text, whole or not at all. A break on the way is thrown, not retried. */
  importRoom(request: RoomImport, options?: CallOptions): Promise<Room> {
    return importRoom(this.#connection, request, options);
  }

  /** Sends the acks and commits that are due, ends the event loops, and fails every other call still in progress. */
  async close(): Promise<void> {
    await Promise.all([this.#subscriptions.stop(), this.#feedLoops.stop()]);
    this.#connection.close();
  }
}
