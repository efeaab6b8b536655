import { create, toBinary } from "@bufbuild/protobuf";
import { FetchResponseSchema } from "@postroom/contracts/chat";
import { pageSize } from "@postroom/server/paging";
import { invalidField } from "@postroom/shared/refusal";
import { frameOfMessages } from "../read/message-frame.js";
import { sameRoom } from "../read/walk.js";
import { checkName } from "../rules/checks.js";
import { deleteMessage, inIncarnation } from "../write/commands.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { checkLandmark, roomAtLandmark } from "./landmarks.js";

export function historyHandlers({ conf, storage, writer }: Context): ChatHandlers<"fetch" | "deleteMessage"> {
  return {
    fetch: {
      access: inRoom("read"),
      async handle({ room: name, afterSeq, beforeSeq, limit, newestFirst, landmark }, call) {
        const { state } = await roomAtLandmark(storage, checkName("room", name), landmark);
        const { headSeq } = state;
        const last = beforeSeq === 0n ? headSeq : Math.min(headSeq, Number(beforeSeq) - 1);
        return call.page(async () => {
          const room = await sameRoom(storage, name, state);
          const { firstSeq } = room.state;
          const first = Math.max(Number(afterSeq) + 1, firstSeq);
          const inRange = Math.max(0, last - first + 1);
          const count = Math.min(inRange, pageSize(limit, conf));
          const [fromSeq, toSeq] = newestFirst ? [last, last - count + 1] : [first, first + count - 1];
          const messages = count > 0 ? await room.encodedMessages(fromSeq, toSeq, conf.page_bytes_max) : [];
          const meetsTrim =
            afterSeq < Math.min(last, firstSeq - 1) && (!newestFirst || messages.length === inRange);
          const others = create(FetchResponseSchema, {
            headSeq: BigInt(headSeq),
            hasMore: messages.length < inRange,
            trimmedThroughSeq: BigInt(meetsTrim ? firstSeq - 1 : 0),
          });
          return frameOfMessages(
            FetchResponseSchema.field.messages.number,
            messages,
            toBinary(FetchResponseSchema, others),
          );
        });
      },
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
