import type { WebConf } from "../conf.js";
import { Failure } from "../problem.js";
import type { Ranking } from "../protocol/rooms.js";

/** How far down a ranking can be paged, which bounds its memory. */
const SKIP_MAX = 100_000;

interface Order<Listed, Item> {
  /** What to keep of an entry, or undefined to leave it out. */
  itemOf(listed: Listed): Item | undefined;
  /** Ties stay in the order of the list. */
  compare(a: Item, b: Item): number;
}

/** One page of a list in another order. It reads the whole list, and holds only what may come before the page's end. */
export async function rank<Listed, Item>(
  list: AsyncIterable<Listed>,
  { itemOf, compare }: Order<Listed, Item>,
  skip: number,
  conf: WebConf,
): Promise<Ranking<Item>> {
  if (skip > SKIP_MAX) throw new Failure("refused", `a ranking ends at place ${SKIP_MAX}; search by name`);
  const end = skip + conf.page_size;
  const startMs = performance.now();
  const best: Item[] = [];
  let among = 0;
  let partial = false;
  for await (const listed of list) {
    partial = performance.now() - startMs > conf.ranking_timeout_ms;
    if (partial) break;
    const item = itemOf(listed);
    if (item === undefined) continue;
    among++;
    if (best.push(item) === 2 * end) best.sort(compare).length = end;
  }
  const items = best.sort(compare).slice(skip, end);
  return { items, more: among > end, among, tookMs: performance.now() - startMs, partial };
}
