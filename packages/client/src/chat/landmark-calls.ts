import type * as wire from "@postroom/contracts/chat";
import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import type { CallOptions } from "../options.js";
import { CURSOR, MESSAGE, passedOn } from "../passed-on.js";
import { checked, type Plain, type Request } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { landmarksOf } from "./landmarks.js";
import type { SmallCalls } from "./small-calls.js";
import type { Trails } from "./trails.js";
import type { Cursor } from "./types.js";

const rpc = ChatStoreService.method;
const MARKS = ["deliveredSeq", "readSeq"];

/** The calls that name a seq. If the caller gives no landmark, each sends that of the message which the client was given. */
export class LandmarkCalls {
  readonly #connection: Connection;
  readonly #smallCalls: SmallCalls;
  readonly #trails: Trails;

  constructor(connection: Connection, smallCalls: SmallCalls, trails: Trails) {
    this.#connection = connection;
    this.#smallCalls = smallCalls;
    this.#trails = trails;
  }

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

  async ack(
    request: Request<wire.AckRequest, "room" | "member">,
    options?: CallOptions,
  ): Promise<{ cursor: Cursor; advanced: boolean }> {
    const receipt = checked(rpc.ack.input, passedOn(request, CURSOR, MARKS));
    const { room = "", deliveredSeq = 0, readSeq = 0 } = receipt;
    receipt.landmark ??= this.#trails.toWrite(room, receipt, Math.max(deliveredSeq, readSeq));
    const { cursor, advanced } = await this.#smallCalls.call(rpc.ack, receipt, options);
    return { cursor: cursor as Cursor, advanced };
  }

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
