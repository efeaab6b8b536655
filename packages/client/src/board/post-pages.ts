// ListPosts pages by ordinals. The tokens that every other list gets from the server are made here for it.

import type * as wire from "@postroom/contracts/board";
import { BoardService } from "@postroom/contracts/board";
import { invalidField } from "@postroom/shared/refusal";
import { text, UINT32_MAX, whole } from "../arguments.js";
import type { Page } from "../listing.js";
import type { CallOptions } from "../options.js";
import { encode } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import type { BoardPost, Filtered } from "./types.js";

const { listPosts } = BoardService.method;
/** The ordinal and the arrival time of the last post so far, and how many posts there have been. */
const TOKEN = /^([1-9]\d{0,14})-(\d{1,15})-(\d{1,15})$/;

export type PostsRequest = Filtered<wire.ListPostsRequest> & { pageSize?: number; pageToken?: string };

export async function pageOfPosts(
  connection: Connection,
  { pageSize = 0, pageToken = "", ...range }: PostsRequest,
  options: CallOptions | undefined,
): Promise<Page<BoardPost>> {
  // Encoding refuses a malformed request before any field of it is used.
  encode(listPosts.input, range);
  const [ordinal, arrivedMs, countBefore = 0] = numbersOf(text("pageToken", pageToken));
  const wanted = range.limit ? range.limit - countBefore : Infinity;
  if (wanted <= 0) return { items: [], nextPageToken: "" };
  const limit = Math.min(wanted, whole("pageSize", pageSize, UINT32_MAX) || Infinity);
  const onward = ordinal && {
    landmark: { ordinal, arrivedMs },
    ...(range.newestFirst
      ? { beforeOrdinal: Math.min(ordinal, range.beforeOrdinal || Infinity) }
      : { afterOrdinal: Math.max(ordinal, range.afterOrdinal ?? 0) }),
  };
  const request = { ...range, ...onward, limit: limit === Infinity ? 0 : limit };
  const { posts, hasMore } = await connection.unary(listPosts, request, options);
  const last = hasMore && posts.length < wanted ? posts.at(-1) : undefined;
  const nextPageToken = last ? `${last.ordinal}-${last.arrivedMs}-${countBefore + posts.length}` : "";
  return { items: posts, nextPageToken };
}

function numbersOf(token: string): number[] {
  if (token === "") return [];
  const match = TOKEN.exec(token);
  if (!match) throw invalidField("pageToken", "is not one that listPosts gave");
  return match.slice(1).map(Number);
}
