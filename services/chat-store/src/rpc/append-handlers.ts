import type { MessageInitShape } from "@bufbuild/protobuf";
import type { AppendRequest, AppendResultSchema } from "@postroom/contracts/chat";
import type { Grant } from "@postroom/server/access/grant";
import { countRefusal } from "@postroom/server/rpc/call-metrics";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import { refusalToFields } from "@postroom/shared/refusal-wire";
import { checkContent, checkName } from "../rules/checks.js";
import type { Appended } from "../rules/draft.js";
import { AppendCommand } from "../write/commands.js";
import { Lane } from "../write/lane.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

type Outcome = Appended | Error;
type Result = MessageInitShape<typeof AppendResultSchema>;

export function appendHandlers({ conf, host, writer }: Context): ChatHandlers<"append" | "appendStream"> {
  function commandOf({
    room,
    kind,
    sender,
    body,
    idempotencyKey: key,
    expectedHead,
  }: AppendRequest): AppendCommand {
    checkName("room", room);
    const append = {
      kind,
      sender,
      body,
      key,
      expectedHead: expectedHead === undefined ? undefined : Number(expectedHead),
    };
    checkContent(append, conf);
    return new AppendCommand(append);
  }

  /** Queues a frame's appends in order, and resolves when the last of them is answered. */
  function submit(appends: readonly AppendRequest[], grant: Grant, lane: Lane): Promise<Outcome[]> {
    return new Promise((resolve) => {
      const outcomes = new Array<Outcome>(appends.length);
      let unanswered = appends.length;
      if (unanswered === 0) resolve(outcomes);
      appends.forEach((append, index) => {
        const settle = (outcome: Outcome): void => {
          outcomes[index] = outcome;
          if (--unanswered === 0) resolve(outcomes);
        };
        try {
          grant.requireName(append.room);
          writer.append(append.room, commandOf(append), lane, settle);
        } catch (error) {
          settle(error as Error);
        }
      });
    });
  }

  function resultOf(outcome: Outcome): Result {
    if (!(outcome instanceof Error)) return answerOf(outcome);
    if (!(outcome instanceof Refusal)) throw outcome;
    countRefusal(host.metrics, outcome);
    return { refusal: refusalToFields(outcome) };
  }

  return {
    append: {
      access: inRoom("write"),
      handle: async (request) => answerOf(await writer.run(request.room, commandOf(request))),
    },
    appendStream: {
      access: { level: "write", scope: "handler" },
      async handle(frames, call) {
        const lane = new Lane();
        const answers: Array<Promise<void>> = [];
        const answer = async (
          earlier: Promise<void> | undefined,
          pending: Promise<Outcome[]>,
        ): Promise<void> => {
          await earlier?.catch(() => {});
          await call.send({ results: (await pending).map(resultOf) });
        };
        try {
          for await (const { appends } of frames) {
            if (appends.length > conf.frame_appends_max) {
              throw limitReached(
                "frame_appends_max",
                conf.frame_appends_max,
                `the frame has ${appends.length} appends`,
              );
            }
            while (writer.full) await writer.progress(call.signal);
            const answered = answer(answers.at(-1), submit(appends, call.grant, lane));
            answered.catch(call.fail);
            if (answers.push(answered) >= conf.stream_frames_max) await answers.shift();
          }
        } finally {
          // However the stream ends, the appends already taken are answered first.
          await Promise.allSettled(answers);
        }
      },
    },
  };
}

function answerOf({ seq, epochMs, duplicate }: Appended): {
  seq: bigint;
  epochMs: bigint;
  duplicate: boolean;
} {
  return { seq: BigInt(seq), epochMs: BigInt(epochMs), duplicate };
}
