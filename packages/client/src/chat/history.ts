import type * as wire from "@postroom/contracts/chat";
import type { Plain, Request } from "../plain.js";
import { landmarkOf } from "./landmarks.js";
import { trimmedAhead } from "./reader-refusals.js";
import type { Message } from "./types.js";

type Range = Request<wire.FetchRequest, "room">;

/** Pages through a range. Each fetch carries the newest landmark so far, so that all pages are of one history. */
export async function* history(
  request: Range,
  fetch: (range: Range) => Promise<Plain<wire.FetchResponse>>,
): AsyncGenerator<Message, void> {
  for (let next = request; ; ) {
    const { messages, hasMore, trimmedThroughSeq } = await fetch(next);
    if (trimmedThroughSeq > 0 && next !== request && !next.newestFirst)
      throw trimmedAhead(next.room, trimmedThroughSeq);
    const last = messages.at(-1);
    const newest = next.newestFirst ? messages[0] : last;
    const landmark = newest && newest.seq > (next.landmark?.seq ?? 0) ? landmarkOf(newest) : next.landmark;
    yield* messages;
    if (!hasMore || !last || messages.length === next.limit) return;
    const limit = next.limit && next.limit - messages.length;
    next = { ...next, limit, landmark, [next.newestFirst ? "beforeSeq" : "afterSeq"]: last.seq };
  }
}
