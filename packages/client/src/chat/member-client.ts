import type * as wire from "@postroom/contracts/chat";
import { invalidField, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { text } from "../arguments.js";
import { type Listing, listing } from "../listing.js";
import type { CallOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";
import type { MemberCalls } from "./member-calls.js";
import type {
  Appended,
  Badge,
  ChatEvent,
  Conversation,
  Cursor,
  Device,
  InboxEvent,
  MemberUpdate,
  Message,
  NewMessage,
  NewSignal,
  Room,
  StateEvent,
  SubscribeOptions,
  WithoutState,
} from "./types.js";

type Own<Given> = Omit<Given, "asMember" | "asService">;
type InRoom = { readonly room: string };
type Range = Own<Request<wire.FetchRequest, "room">>;
type Subscription = Request<wire.SubscribeRequest, "room">;
type Inbox = Request<wire.SubscribeInboxRequest>;
type Optional<Given, Field extends keyof Given> = Omit<Given, Field> & Partial<Pick<Given, Field>>;
export type OwnMessage = Optional<Own<NewMessage>, "sender">;

/**
 * The calls that an end user may make, each made for one member. It holds nothing but the name, so it costs nothing
 * to make one for each request, and it ends when its ChatClient closes. A request that names anyone else is FORBIDDEN.
 */
export class MemberClient {
  readonly #chat: MemberCalls;
  readonly #member: string;

  constructor(chat: MemberCalls, member: string) {
    if (text("member", member) === "") throw invalidField("member", "must not be empty");
    this.#chat = chat;
    this.#member = member;
  }

  get member(): string {
    return this.#member;
  }

  async getRoom(request: InRoom, options?: CallOptions): Promise<Room> {
    return this.#chat.getRoom(this.#naming(request, "asMember"), options);
  }

  async append(message: OwnMessage, options?: CallOptions): Promise<Appended> {
    return this.#chat.append(this.#naming(message, "asMember", "sender"), options);
  }

  async signal(request: Optional<Own<NewSignal>, "sender">, options?: CallOptions): Promise<void> {
    return this.#chat.signal(this.#naming(request, "asMember", "sender"), options);
  }

  async fetch(request: Range, options?: CallOptions): Promise<Plain<wire.FetchResponse>> {
    return this.#chat.fetch(this.#naming(request, "asMember"), options);
  }

  async *history(request: Range, options?: CallOptions): AsyncGenerator<Message, void> {
    yield* this.#chat.history(this.#naming(request, "asMember"), options);
  }

  /** Only the member's own messages. */
  async deleteMessage(
    request: Own<Request<wire.DeleteMessageRequest, "room" | "seq">>,
    options?: CallOptions,
  ): Promise<Plain<wire.DeleteMessageResponse>> {
    return this.#chat.deleteMessage(this.#naming(request, "asMember"), options);
  }

  subscribe(
    request: Own<Subscription> & WithoutState,
    options?: SubscribeOptions,
  ): AsyncGenerator<ChatEvent, void>;
  subscribe(
    request: Own<Subscription>,
    options?: SubscribeOptions,
  ): AsyncGenerator<ChatEvent | StateEvent, void>;
  async *subscribe(
    request: Subscription,
    options?: SubscribeOptions,
  ): AsyncGenerator<ChatEvent | StateEvent, void> {
    const own = this.#naming(request, "asMember", "member");
    if (own.asService) throw this.#forbidden("asService");
    yield* this.#chat.subscribe(own, options);
  }

  inbox(request?: Inbox & WithoutState, options?: SubscribeOptions): AsyncGenerator<InboxEvent, void>;
  inbox(request: Inbox, options?: SubscribeOptions): AsyncGenerator<InboxEvent | StateEvent, void>;
  async *inbox(
    request: Inbox = {},
    options?: SubscribeOptions,
  ): AsyncGenerator<InboxEvent | StateEvent, void> {
    yield* this.#chat.inbox(this.#naming(request, "member"), options);
  }

  async ack(
    request: Own<Request<wire.AckRequest, "room">>,
    options?: CallOptions,
  ): Promise<{ cursor: Cursor; advanced: boolean }> {
    return this.#chat.ack(this.#naming(request, "asMember", "member"), options);
  }

  async leaveRoom(
    request: Own<Request<wire.LeaveRoomRequest, "room">>,
    options?: CallOptions,
  ): Promise<Cursor> {
    return this.#chat.leaveRoom(this.#naming(request, "asMember", "member"), options);
  }

  async forgetDevice(
    request: Request<wire.ForgetDeviceRequest, "device">,
    options?: CallOptions,
  ): Promise<void> {
    return this.#chat.forgetDevice(this.#naming(request, "member"), options);
  }

  /** The member chooses its own `metadata`, so if you keep roles there, pass on only `muted`. */
  async updateMember(request: Optional<Own<MemberUpdate>, "member">, options?: CallOptions): Promise<Cursor> {
    return this.#chat.updateMember(this.#naming(request, "asMember", "member"), options);
  }

  /** Only the member's own, as a list of one. */
  async getBadges(request: Request<wire.GetBadgesRequest> = {}, options?: CallOptions): Promise<Badge[]> {
    const { members = [], ...rest } = this.#naming(request);
    if (!Array.isArray(members)) throw invalidField("members", "must be an array");
    if (members.some((member) => member !== this.#member)) throw this.#forbidden("another member");
    return this.#chat.getBadges({ ...rest, members: [this.#member] }, options);
  }

  listDevices(request: Request<wire.ListDevicesRequest> = {}, options?: CallOptions): Listing<Device> {
    return this.#list(request, "member", (own) => this.#chat.listDevices(own, options));
  }

  listMembers(
    request: Own<Request<wire.ListMembersRequest, "room">>,
    options?: CallOptions,
  ): Listing<Cursor> {
    return this.#list(request, "asMember", (own) => this.#chat.listMembers(own, options));
  }

  listInbox(request: Request<wire.ListInboxRequest> = {}, options?: CallOptions): Listing<Cursor> {
    return this.#list(request, "member", (own) => this.#chat.listInbox(own, options));
  }

  listConversations(
    request: Request<wire.ListConversationsRequest> = {},
    options?: CallOptions,
  ): Listing<Conversation> {
    return this.#list(request, "member", (own) => this.#chat.listConversations(own, options));
  }

  /** A request that names someone else is refused when the list is read, like any other bad request. */
  #list<Given, Field extends string, Item>(
    request: Given,
    field: Field,
    list: (own: Given & Record<Field, string>) => Listing<Item>,
  ): Listing<Item> {
    return listing(async (turn) => list({ ...this.#naming(request, field), ...turn }).page());
  }

  /** A copy of the request in which each of `fields` is the member. It may come from the end user, unchecked. */
  #naming<Given, Field extends string>(request: Given, ...fields: Field[]): Given & Record<Field, string> {
    if (typeof request !== "object" || request === null) throw invalidField("request", "must be an object");
    const own: Record<string, unknown> = { ...(request as object) };
    for (const field of fields) {
      if (own[field] !== undefined && own[field] !== this.#member) throw this.#forbidden(`another ${field}`);
      own[field] = this.#member;
    }
    return own as Given & Record<Field, string>;
  }

  #forbidden(what: string): Refusal {
    const member = this.#member;
    return new Refusal("FORBIDDEN", `a call made for ${quote(member)} cannot name ${what}`, { member });
  }
}
