import { pageSize } from "@postroom/server/paging";
import { invalidField } from "@postroom/shared/refusal";
import { sameRoom } from "../read/existing-room.js";
import { asMemberCursor, checkStillIn, visiblePage } from "../read/member-view.js";
import { firstSeqSince } from "../read/seek.js";
import { timelinePage } from "../read/timeline-page.js";
import { checkName } from "../rules/checks.js";
import { deleteMessage } from "../write/commands.js";
import { type ChatHandlers, type Context, inRoom, reading } from "./context.js";
import { checkLandmark, roomAtLandmark } from "./landmarks.js";

export function historyHandlers({ conf, storage, writer }: Context): ChatHandlers<"fetch" | "deleteMessage"> {
  return {
    fetch: {
      access: inRoom("look"),
      handle: reading(async (request, call) => {
        const {
          room: name,
          beforeSeq,
          sinceMs,
          untilMs,
          newestFirst,
          skipDeleted,
          landmark,
          asMember,
        } = request;
        if (sinceMs < 0) throw invalidField("since_ms", "must not be negative");
        if (untilMs < 0) throw invalidField("until_ms", "must not be negative");
        const view = await roomAtLandmark(storage, checkName("room", name), landmark, asMember);
        // The head is taken before the cursor, so that the page ends before any leave that the cursor does not show.
        const { state } = view;
        const hiddenSeq =
          asMember === undefined ? 0 : ((await asMemberCursor(view, asMember))?.hiddenSeq ?? 0);
        const afterSeq = Math.max(request.afterSeq || state.openedSeq, hiddenSeq);
        const { headSeq } = state;
        const lastAsked = beforeSeq === 0 ? headSeq : Math.min(headSeq, beforeSeq - 1);
        return call.page(async () => {
          const room = await sameRoom(storage, name, state);
          const { firstSeq } = room.state;
          const sinceSeq = sinceMs > 0 ? await firstSeqSince(room, sinceMs) : firstSeq;
          const untilSeq = untilMs > 0 ? await firstSeqSince(room, untilMs) : Infinity;
          const first = Math.max(afterSeq + 1, sinceSeq);
          const last = Math.min(lastAsked, untilSeq - 1);
          const range = { first, last, limit: pageSize(request.limit, conf), newestFirst, skipDeleted };
          const { messages, hasMore } =
            request.timeline || request.parentSeq > 0
              ? await timelinePage(
                  room,
                  range,
                  { parentSeq: request.parentSeq, viewer: asMember, hiddenSeq },
                  conf.page_bytes_max,
                )
              : await visiblePage(room, range, hiddenSeq, conf.page_bytes_max);
          // A page has its messages' newest edits, which may be from after a leave.
          if (room.state.membershipChanges !== state.membershipChanges)
            await checkStillIn(room, asMember, hiddenSeq);
          const reachesTrim = sinceSeq === firstSeq && sinceMs <= room.state.headEpochMs;
          const meetsTrim =
            reachesTrim && afterSeq < Math.min(last, firstSeq - 1) && !(newestFirst && hasMore);
          return { messages, headSeq, hasMore, trimmedThroughSeq: meetsTrim ? firstSeq - 1 : 0 };
        });
      }),
    },
    deleteMessage: {
      access: inRoom("write"),
      async handle({ room, seq, landmark, asMember }) {
        checkName("room", room);
        if (seq === 0) throw invalidField("seq", "must be 1 or more");
        if (asMember !== undefined) checkName("as_member", asMember);
        if (landmark) await checkLandmark(storage, room, landmark, asMember);
        return writer.run(room, deleteMessage(seq, asMember));
      },
    },
  };
}
