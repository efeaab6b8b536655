import { create, toBinary } from "@bufbuild/protobuf";
import { FetchResponseSchema } from "@postroom/contracts/chat";
import { pageSize } from "@postroom/server/paging";
import { invalidField } from "@postroom/shared/refusal";
import { sameRoom } from "../read/existing-room.js";
import { historyPage } from "../read/history-page.js";
import { firstSeqSince } from "../read/seek.js";
import { checkName } from "../rules/checks.js";
import { frameOfMessages } from "../wire/message-frame.js";
import { deleteMessage, inIncarnation } from "../write/commands.js";
import { type ChatHandlers, type Context, inRoom, reading } from "./context.js";
import { checkLandmark, roomAtLandmark } from "./landmarks.js";

export function historyHandlers({ conf, storage, writer }: Context): ChatHandlers<"fetch" | "deleteMessage"> {
  return {
    fetch: {
      access: inRoom("read"),
      handle: reading(async (request, call) => {
        const {
          room: name,
          afterSeq,
          beforeSeq,
          sinceMs,
          untilMs,
          newestFirst,
          skipDeleted,
          landmark,
        } = request;
        if (sinceMs < 0n) throw invalidField("since_ms", "must not be negative");
        if (untilMs < 0n) throw invalidField("until_ms", "must not be negative");
        const { state } = await roomAtLandmark(storage, checkName("room", name), landmark);
        const { headSeq } = state;
        const lastAsked = beforeSeq === 0n ? headSeq : Math.min(headSeq, Number(beforeSeq) - 1);
        return call.page(async () => {
          const room = await sameRoom(storage, name, state);
          const { firstSeq } = room.state;
          const sinceSeq = sinceMs > 0n ? await firstSeqSince(room, Number(sinceMs)) : firstSeq;
          const untilSeq = untilMs > 0n ? await firstSeqSince(room, Number(untilMs)) : Infinity;
          const first = Math.max(Number(afterSeq) + 1, sinceSeq);
          const last = Math.min(lastAsked, untilSeq - 1);
          const range = { first, last, limit: pageSize(request.limit, conf), newestFirst, skipDeleted };
          const { messages, hasMore } = await historyPage(room, range, conf.page_bytes_max);
          const reachesTrim = sinceSeq === firstSeq && sinceMs <= room.state.headEpochMs;
          const meetsTrim =
            reachesTrim && afterSeq < Math.min(last, firstSeq - 1) && !(newestFirst && hasMore);
          const others = create(FetchResponseSchema, {
            headSeq: BigInt(headSeq),
            hasMore,
            trimmedThroughSeq: BigInt(meetsTrim ? firstSeq - 1 : 0),
          });
          return frameOfMessages(
            FetchResponseSchema.field.messages.number,
            messages,
            toBinary(FetchResponseSchema, others),
          );
        });
      }),
    },
    deleteMessage: {
      access: inRoom("write"),
      async handle({ room, seq, landmark }) {
        checkName("room", room);
        if (seq === 0n) throw invalidField("seq", "must be 1 or more");
        const incarnation = landmark && (await checkLandmark(storage, room, landmark));
        return writer.run(room, inIncarnation(room, incarnation, deleteMessage(Number(seq))));
      },
    },
  };
}
