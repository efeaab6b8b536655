import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import { badgedRooms } from "../badges/badged-rooms.js";
import { narrowed, outermost } from "../read/list-rooms.js";
import { recentRooms } from "../read/recent-rooms.js";
import { checkName } from "../rules/checks.js";
import { unlessDamaged } from "../storage/damage.js";
import type { Rank } from "../storage/rank.js";
import type { ChatHandlers, Context } from "./context.js";
import { reading } from "./context.js";
import { Conversations } from "./conversations.js";

/** Each can hold a message of the largest size. */
const CONVERSATIONS_AT_ONCE = 32;

export function conversationHandlers({ conf, storage }: Context): ChatHandlers<"listConversations"> {
  const conversations = new Conversations(storage, conf);

  return {
    listConversations: {
      access: { level: "look", scope: "handler" },
      handle: reading(async (request, call) => {
        const member = checkName("member", request.member);
        const { prefix, unreadOnly } = request;
        if (prefix !== "") checkName("prefix", prefix);
        const prefixes = outermost(narrowed(prefix, call.grant.prefixes));
        const list = `conversations\0${member}\0${prefix}\0${unreadOnly}`;
        const size = pageSize(request.pageSize, conf);
        const limit = size + 1;
        const after = rankAt(pagePosition(list, request.pageToken));
        const ranked = await (unreadOnly ? badgedRooms : recentRooms)(
          storage,
          { member, prefixes, after, limit },
          call,
        );
        return call.page(async () => {
          const page: Uint8Array[] = [];
          let [bytes, passed] = [0, 0];
          while (passed < ranked.length && page.length < size && bytes <= conf.page_bytes_max) {
            const step = ranked.slice(passed, passed + Math.min(size - page.length, CONVERSATIONS_AT_ONCE));
            for (const found of await Promise.all(
              step.map((one) => conversations.encoded(member, one).catch(unlessDamaged)),
            )) {
              bytes += found?.length ?? 0;
              if (bytes > conf.page_bytes_max && page.length > 0) break;
              if (found) page.push(found);
              passed++;
            }
          }
          const last = passed < ranked.length || passed === limit ? ranked[passed - 1] : undefined;
          const nextPageToken = last ? pageToken(list, `${last.activityMs} ${last.name}`) : "";
          return { conversations: page, nextPageToken };
        });
      }),
    },
  };
}

function rankAt(position: string | undefined): Rank | undefined {
  if (position === undefined) return undefined;
  return { activityMs: Number.parseInt(position, 10), name: position.slice(position.indexOf(" ") + 1) };
}
