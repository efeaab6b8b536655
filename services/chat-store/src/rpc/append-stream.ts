import { AppendResultSchema, AppendStreamResponseSchema, ChatStoreService } from "@postroom/contracts/chat";
import { encode } from "@postroom/contracts/codec";
import type { AppendRequest, AppendStreamRequest } from "@postroom/contracts/plain-chat";
import { countRefusal } from "@postroom/server/rpc/call-metrics";
import { Frame } from "@postroom/server/rpc/frame";
import type { Call } from "@postroom/server/rpc/handlers";
import { CallSpan } from "@postroom/server/tracing";
import { Refusal } from "@postroom/shared/refusal";
import { refusalToFields } from "@postroom/shared/refusal-wire";
import { checkContent, checkName, type Limits } from "../rules/checks.js";
import { callerOf } from "../rules/membership.js";
import type { Appended } from "../rules/requests.js";
import { NO_MENTIONS } from "../rules/room.js";
import { AppendCommand } from "../write/commands.js";
import { RetryOrder } from "../write/retry-order.js";
import type { Context } from "./context.js";

/** About what the result of a refused append takes on the wire. That of a stored one takes less. */
const RESULT_BYTES = 128;
const APPEND = ChatStoreService.method.append;

/** What became of one append. A refusal is kept encoded, which is far smaller than the error. */
type Result = Appended | Uint8Array;

export function appendCommand(request: AppendRequest, limits: Limits): AppendCommand {
  const {
    room,
    kind,
    body,
    asMember,
    idempotencyKey: key,
    expectedHead,
    replacesSeq,
    parentSeq,
    reactsToSeq,
  } = request;
  const mustBeIn = asMember !== undefined;
  const sender = mustBeIn ? callerOf("sender", request.sender, asMember).member : request.sender;
  const mentions = request.mentions.length > 0 ? [...new Set(request.mentions)] : NO_MENTIONS;
  const silent = request.silent || replacesSeq > 0 || reactsToSeq > 0;
  const append = {
    kind,
    sender,
    body,
    key,
    silent,
    replacesSeq,
    parentSeq,
    reactsToSeq,
    mentions,
    expectedHead,
    mustBeIn,
  };
  checkName("room", room);
  checkContent(append, limits);
  return new AppendCommand(append);
}

/** One AppendStream call. Frames are worked on together and answered in order. */
export class AppendStream {
  readonly #context: Context;
  readonly #call: Call;
  readonly #retryOrder = new RetryOrder();
  /** One for each frame in progress. It resolves when the answer has been handed to the wire. */
  readonly #answers: Array<Promise<void>> = [];
  /** Resolves when the caller's flow control has taken the latest answer. */
  #taken: Promise<void> | undefined;

  constructor(context: Context, call: Call) {
    this.#context = context;
    this.#call = call;
  }

  async run(frames: AsyncIterable<AppendStreamRequest>): Promise<void> {
    const { conf, writer } = this.#context;
    try {
      for await (const { appends } of frames) {
        // No new work is taken while this caller leaves answers unread, or the process has no memory for it.
        await this.#taken;
        await this.#call.roomToSend(appends.length * RESULT_BYTES);
        while (writer.full) await writer.space(this.#call.signal);
        this.#call.signal.throwIfAborted();
        const answered = this.#answer(this.#answers.at(-1), this.#submit(appends)).catch(this.#call.fail);
        if (this.#answers.push(answered) >= conf.stream_frames_max) await this.#answers.shift();
      }
    } finally {
      // However the stream ends, the appends already taken are answered first.
      await Promise.all(this.#answers);
      await this.#taken;
    }
  }

  async #answer(earlier: Promise<void> | undefined, pending: Promise<Result[]>): Promise<void> {
    const [, results] = await Promise.all([earlier, pending]);
    this.#taken = this.#call
      .send(Frame.encode(AppendStreamResponseSchema, { results }))
      .catch(this.#call.fail);
  }

  /** Queues a frame's appends in order, and resolves when the last of them is decided. */
  #submit(appends: readonly AppendRequest[]): Promise<Result[]> {
    const { conf, host, writer } = this.#context;
    return new Promise((resolve, reject) => {
      const results = new Array<Result>(appends.length);
      let undecided = appends.length;
      if (undecided === 0) resolve(results);
      appends.forEach((append, index) => {
        const span = CallSpan.start(APPEND, append.trace);
        const settle = (outcome: Appended | Error): void => {
          span?.end(outcome);
          if (outcome instanceof Refusal) {
            countRefusal(host.metrics, outcome);
            results[index] = encode(AppendResultSchema, { refusal: refusalToFields(outcome) });
          } else if (outcome instanceof Error) reject(outcome);
          else results[index] = outcome;
          if (--undecided === 0) resolve(results);
        };
        try {
          this.#call.grant.requireName(append.room);
          const command = appendCommand(append, conf);
          span?.awaits(command);
          writer.append(append.room, command, this.#retryOrder, settle);
        } catch (error) {
          settle(error as Error);
        }
      });
    });
  }
}
