import { randomUUID } from "node:crypto";
import type * as wire from "@postroom/contracts/chat";
import { ChatStoreService } from "@postroom/contracts/chat";
import { whole } from "../arguments.js";
import type { Listing } from "../listing.js";
import type { CallOptions } from "../options.js";
import { CURSOR, passedOn } from "../passed-on.js";
import type { Plain, Request } from "../plain.js";
import { checked } from "../plain.js";
import { Connection } from "../transport/connection.js";
import { unlessLanded } from "../transport/lost-answer.js";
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
import { MemberCalls } from "./member-calls.js";
import { MemberClient } from "./member-client.js";
import { Signaller } from "./signaller.js";
import { SmallCalls } from "./small-calls.js";
import { Subscriptions } from "./subscriptions.js";
import { Trails } from "./trails.js";
import {
  importGroup,
  importMarkers,
  importRoom,
  type MarkerImport,
  type MarkerPiece,
  type RoomImport,
} from "./transfer.js";
import type {
  ChatClientOptions,
  Cursor,
  ExportPiece,
  MemberPiece,
  NewRoom,
  Room,
  RoomUpdate,
} from "./types.js";
import { updateRoom } from "./update-room.js";

const rpc = ChatStoreService.method;

type InRoom = { readonly room: string };

/**
 * A client of chat-store. It connects on first use, and reconnects, fails over and retries by itself. The calls that
 * erase, trim, destroy and compact need the conf row allow_erase.
 */
export class ChatClient extends MemberCalls {
  readonly #connection: Connection;
  readonly #trails: Trails;
  readonly #subscriptions: Subscriptions;
  readonly #feedLoops: FeedLoops;

  constructor(options: ChatClientOptions) {
    const {
      pendingAppendsMax = 100_000,
      pendingSignalsMax = 10_000,
      pendingBytesMax = 256 * 1024 * 1024,
      ...shared
    } = { ...options };
    const connection = new Connection(shared);
    const appender = new Appender(connection, {
      appends: whole("pendingAppendsMax", pendingAppendsMax),
      bytes: whole("pendingBytesMax", pendingBytesMax),
    });
    const signaller = new Signaller(
      connection,
      whole("pendingSignalsMax", pendingSignalsMax),
      pendingBytesMax,
    );
    const smallCalls = new SmallCalls(connection);
    const trails = new Trails();
    const subscriptions = new Subscriptions(connection, smallCalls, trails);
    super({ connection, appender, signaller, smallCalls, trails, subscriptions });
    this.#connection = connection;
    this.#trails = trails;
    this.#subscriptions = subscriptions;
    this.#feedLoops = new FeedLoops(connection);
  }

  /** The calls that an end user may make, each made for this member, over this client's connection. */
  as(member: string): MemberClient {
    return new MemberClient(this, member);
  }

  /** Creates a room, or throws ROOM_EXISTS. If it has `members`, nobody else can read it. */
  async openRoom(request: NewRoom, options?: CallOptions): Promise<Room> {
    const opening = checked(rpc.openRoom.input, request);
    // Every attempt carries one key, by which the server tells this call's room from another caller's.
    opening.idempotencyKey ||= randomUUID();
    return (await this.#connection.unary(rpc.openRoom, opening, options)).room as Room;
  }

  /** Changes a room's settings. With `expectedMetadata`, CHAT_RETRY means that it changed nothing. */
  updateRoom(request: RoomUpdate, options?: CallOptions): Promise<Room> {
    return updateRoom(this.#connection, request, options);
  }

  /** Stops appends. Reads, receipts and deletes go on. */
  async closeRoom(request: InRoom, options?: CallOptions): Promise<Room> {
    return (await this.#connection.unary(rpc.closeRoom, request, options)).room as Room;
  }

  async reopenRoom(request: InRoom, options?: CallOptions): Promise<Room> {
    return (await this.#connection.unary(rpc.reopenRoom, request, options)).room as Room;
  }

  listRooms(request: Request<wire.ListRoomsRequest> = {}, options?: CallOptions): Listing<Room> {
    return this.#connection.list(rpc.listRooms, request, options, (page) => page.rooms);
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

  listGroups(request: Request<wire.ListGroupsRequest> = {}, options?: CallOptions): Listing<Group> {
    return this.#connection.list(rpc.listGroups, request, options, (page) => page.groups);
  }

  /** A group that is gone after a lost answer counts as deleted. */
  async deleteGroup(request: Plain<wire.DeleteGroupRequest>, options?: CallOptions): Promise<void> {
    await unlessLanded(this.#connection, rpc.deleteGroup, request, options, "GROUP_NOT_FOUND");
  }

  /** How far a group has got in each room. A break after the first piece is thrown, not retried. */
  exportGroup(
    request: Plain<wire.ExportGroupRequest>,
    options?: CallOptions,
  ): AsyncGenerator<GroupPiece, void> {
    return download(this.#connection, rpc.exportGroup, request, options);
  }

  /** Creates a group from an export, whole or not at all. */
  importGroup(request: GroupImport, options?: CallOptions): Promise<void> {
    return importGroup(this.#connection, request, options);
  }

  /** Lets a member into a room, and adds the room to its inbox. */
  async joinRoom(
    request: Request<wire.JoinRoomRequest, "room" | "member">,
    options?: CallOptions,
  ): Promise<Cursor> {
    return (await this.#connection.unary(rpc.joinRoom, passedOn(request, CURSOR), options)).cursor as Cursor;
  }

  /** Erases the body, sender, mentions and key of messages. */
  eraseMessages(
    request: Request<wire.EraseMessagesRequest, "room" | "seqs">,
    options?: CallOptions,
  ): Promise<Plain<wire.EraseMessagesResponse>> {
    return this.#connection.unary(rpc.eraseMessages, request, options);
  }

  /** Erases a member's messages, cursors and devices in every room. It has no deadline unless one is given. */
  eraseMember(
    request: Request<wire.EraseMemberRequest, "member">,
    options?: EraseMemberOptions,
  ): Promise<MemberErasure> {
    return runJob(this.#connection, rpc.eraseMember, request, options);
  }

  /** Removes a room's oldest messages: those through `throughSeq`, or those before `beforeMs`. */
  async trimRoom(
    request: Request<wire.TrimRoomRequest, "room">,
    options?: CallOptions,
  ): Promise<{ room: Room; trimmedCount: number; trimmedBytes: number }> {
    const { room, ...trimmed } = await this.#connection.unary(rpc.trimRoom, request, options);
    return { room: room as Room, ...trimmed };
  }

  /** Removes a room with all that it holds. Gives the room as it last was, unless it was destroyed already. */
  async destroyRoom(
    request: Request<wire.DestroyRoomRequest, "room">,
    options?: CallOptions,
  ): Promise<Plain<wire.DestroyRoomResponse>> {
    const destroyed = await destroyRoom(this.#connection, request, options);
    if (destroyed.room && !request.dryRun) this.#trails.forgetRoom(request.room);
    return destroyed;
  }

  /** Removes what was erased from the store's bytes, and frees the space. It has no deadline unless one is given. */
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

  /** All that a member sent, and its cursors and devices. A break after the first piece is thrown, not retried. */
  exportMember(
    request: Plain<wire.ExportMemberRequest>,
    options?: CallOptions,
  ): AsyncGenerator<MemberPiece, void> {
    return download(this.#connection, rpc.exportMember, request, options);
  }

  /** Creates a room from plane text, whole or not at all. A break on the way is thrown, not retried. */
  importRoom(request: RoomImport, options?: CallOptions): Promise<Room> {
    return importRoom(this.#connection, request, options);
  }

  /** What the store keeps of destroyed rooms. A break on the way is thrown, not retried. */
  exportMarkers(
    request: Record<string, never> = {},
    options?: CallOptions,
  ): AsyncGenerator<MarkerPiece, void> {
    return download(this.#connection, rpc.exportMarkers, request, options);
  }

  /** Adds the markers of the names that the store has never had. It is safe to repeat. */
  importMarkers(request: MarkerImport, options?: CallOptions): Promise<void> {
    return importMarkers(this.#connection, request, options);
  }

  /** Sends the acks and commits that are due, ends the event loops, and fails every other call still in progress. */
  async close(): Promise<void> {
    await Promise.all([this.#subscriptions.stop(), this.#feedLoops.stop()]);
    this.#connection.close();
  }
}
