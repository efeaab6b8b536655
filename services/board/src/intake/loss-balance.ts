import { z } from "zod";
import type { IntakeMark } from "../model/intake-mark.js";

/** How many gaps can still be corrected. With more, the balance might not fit the ledger's stream. */
export const GAPS_KEPT = 32;

const count = z.int().nonnegative();
const gapShape = z.object({ after: count, through: count });
type Gap = z.infer<typeof gapShape>;

/** Each message of the capturing stream `epoch`, up to `seq`, has been taken in or is counted in `lost`. */
export const balanceShape = z.object({
  epoch: count,
  seq: count,
  lost: count,
  /** The newest runs of seqs that are counted in `lost`, oldest first. */
  gaps: z.array(gapShape),
});
export type Balance = z.infer<typeof balanceShape>;

/** The balance with the gap's messages counted as lost. */
export function withGap({ epoch, lost, gaps }: Balance, gap: Gap): Balance {
  const { after, through } = gap;
  return { epoch, seq: through, lost: lost + through - after, gaps: [...gaps, gap].slice(-GAPS_KEPT) };
}

export function countsAsLost(balance: Balance | undefined, { epoch, seq }: IntakeMark): boolean {
  return balance?.epoch === epoch && balance.gaps.some((gap) => holds(gap, seq));
}

/** The balance without the messages that it counts as lost, though they were stored. A repeat changes nothing. */
export function corrected(balance: Balance, stored: readonly IntakeMark[]): Balance {
  const found = new Set(stored.filter((mark) => countsAsLost(balance, mark)).map(({ seq }) => seq));
  if (found.size === 0) return balance;
  let { gaps } = balance;
  for (const seq of found) gaps = gaps.flatMap((gap) => (holds(gap, seq) ? without(gap, seq) : [gap]));
  return { ...balance, lost: balance.lost - found.size, gaps: gaps.slice(-GAPS_KEPT) };
}

/** Of the ledger's balance and one that this replica could not store, the one that knows more. */
export function newerOf(stored: Balance | undefined, unstored: Balance | undefined): Balance | undefined {
  if (!stored || !unstored) return stored ?? unstored;
  const isOvertaken =
    stored.epoch === unstored.epoch && stored.seq >= unstored.seq && stored.lost >= unstored.lost;
  return isOvertaken ? stored : unstored;
}

function holds({ after, through }: Gap, seq: number): boolean {
  return seq > after && seq <= through;
}

function without({ after, through }: Gap, seq: number): Gap[] {
  const sides = [
    { after, through: seq - 1 },
    { after: seq, through },
  ];
  return sides.filter((side) => side.through > side.after);
}
