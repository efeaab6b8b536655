import { messageAt } from "../read/links.js";
import { isHidden } from "../rules/membership.js";
import type { Cursor } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import { andThen, type Eventual } from "../storage/eventual.js";
import { unlessOutdated } from "../storage/outdated-view.js";
import type { Mention, RoomView } from "../storage/room-view.js";

const MENTIONS_PER_READ = 1024;
/** A count ends once it has passed over this many mentions that add nothing, such as repeated edits. */
const PASSED_OVER_MAX = 16_384;
/** Each can be a message of the largest size. */
const ORIGINALS_AT_ONCE = 16;

export interface RoomBadge {
  readonly badge: number;
  /** Those among `badge` that mention the member. */
  readonly mentionCount: number;
}

export const NO_BADGE: RoomBadge = { badge: 0, mentionCount: 0 };

/** A member's badge in one room. Both counts stop at `countMax`. */
export function roomBadge(room: RoomView, cursor: Cursor, countMax: number): Eventual<RoomBadge> {
  const { firstSeq, headSeq, lastMentionSeq } = room.state;
  const afterSeq = Math.max(cursor.readSeq, firstSeq - 1);
  if (cursor.left || afterSeq >= headSeq) return NO_BADGE;
  const counting = room.badge(cursor.member, afterSeq, countMax);
  if (lastMentionSeq <= afterSeq) return andThen(counting, (badge) => ({ badge, mentionCount: 0 }));
  return withMentions(room, cursor, afterSeq, countMax, counting);
}

async function withMentions(
  room: RoomView,
  cursor: Cursor,
  afterSeq: number,
  countMax: number,
  counting: Eventual<number>,
): Promise<RoomBadge> {
  const [loud, mentions] = await Promise.all([counting, firstMentions(room, cursor, afterSeq, countMax)]);
  const known = Math.max(loud, mentions.length);
  const badge = known < countMax ? loud + (await countSilent(room, mentions, afterSeq)) : countMax;
  return { badge: Math.min(Math.max(badge, known), countMax), mentionCount: mentions.length };
}

/** For each message that mentions the member past `afterSeq`, by itself or in an edit, the first that does. */
async function firstMentions(
  room: RoomView,
  cursor: Cursor,
  afterSeq: number,
  countMax: number,
): Promise<Mention[]> {
  const byOriginal = new Map<number, Mention>();
  let fromSeq: number | undefined = afterSeq;
  for (let read = 0; fromSeq !== undefined && read - byOriginal.size < PASSED_OVER_MAX; ) {
    const page = await room.mentions(cursor.member, fromSeq, MENTIONS_PER_READ);
    for (const mention of page) {
      const originalSeq = mention.replacesSeq || mention.seq;
      if (!isHidden(originalSeq, cursor) && !byOriginal.has(originalSeq))
        byOriginal.set(originalSeq, mention);
      if (byOriginal.size === countMax) return [...byOriginal.values()];
    }
    read += page.length;
    fromSeq = page[MENTIONS_PER_READ - 1]?.seq;
  }
  return [...byOriginal.values()];
}

/** How many of `mentions` stand for a message that `RoomView.badge` leaves out: one that is silent, or read. */
async function countSilent(room: RoomView, mentions: readonly Mention[], afterSeq: number): Promise<number> {
  let count = mentions.filter(({ silent, replacesSeq }) => silent && replacesSeq <= afterSeq).length;
  const unreadSeqs = mentions.map(({ replacesSeq }) => replacesSeq).filter((seq) => seq > afterSeq);
  while (unreadSeqs.length > 0) {
    const reads = unreadSeqs
      .splice(0, ORIGINALS_AT_ONCE)
      .map((seq) => messageAt(room, seq).catch(unlessDamaged).catch(unlessOutdated));
    count += (await Promise.all(reads)).filter((original) => original?.silent).length;
  }
  return count;
}
