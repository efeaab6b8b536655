import { setImmediate as nextTurn } from "node:timers/promises";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import type { ChatConf } from "../conf.js";

/** More than a Cursor takes on the wire, or a Room without its metadata. */
const ITEM_BYTES_MAX = 600;
const STEP_MAX = 1024;

export interface Listing<Candidate, Item> {
  /** Goes into the page tokens, so that a token of another list is refused. */
  readonly id: string;
  /** Up to `limit` candidates after a name, in order. */
  candidates(after: string, limit: number): Promise<Candidate[]>;
  nameOf(candidate: Candidate): string;
  /** Undefined leaves the candidate out. */
  itemOf(candidate: Candidate): Promise<Item | undefined>;
  /** For items that can be large: what one takes beyond ITEM_BYTES_MAX. */
  extraBytesOf?(item: Item): number;
}

/** One page of a list. Its token names the last item shown, never one that was left out. */
export async function listPage<Candidate, Item>(
  listing: Listing<Candidate, Item>,
  request: { readonly pageSize: number; readonly pageToken: string },
  conf: ChatConf,
): Promise<{ items: Item[]; nextPageToken: string }> {
  let size = Math.min(pageSize(request.pageSize, conf), Math.ceil(conf.page_bytes_max / ITEM_BYTES_MAX));
  const found: Array<{ name: string; item: Item }> = [];
  let bytes = 0;
  let after = pagePosition(listing.id, request.pageToken) ?? "";
  // Where candidates are left out, the steps grow, so that a small page does not creep past them.
  for (let more = true, step = size + 1; more; step = Math.max(step, Math.min(2 * step, STEP_MAX))) {
    const candidates = await listing.candidates(after, step);
    const items = await Promise.all(candidates.map(listing.itemOf));
    for (const [index, candidate] of candidates.entries()) {
      const item = items[index];
      after = listing.nameOf(candidate);
      if (item === undefined) continue;
      bytes += ITEM_BYTES_MAX + (listing.extraBytesOf?.(item) ?? 0);
      found.push({ name: after, item });
      if (bytes >= conf.page_bytes_max) size = Math.min(size, found.length);
    }
    more = candidates.length === step && found.length <= size;
    if (more) await nextTurn();
  }
  const last = found.length > size ? found[size - 1] : undefined;
  return {
    items: found.slice(0, size).map(({ item }) => item),
    nextPageToken: last ? pageToken(listing.id, last.name) : "",
  };
}
