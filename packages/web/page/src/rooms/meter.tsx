import type { Budget, Room } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";

const NEARLY_FULL = 0.8;

export function shareOf({ used, max }: Budget): number {
  return max > 0 ? used / max : 0;
}

/** A room refuses appends at whichever budget it reaches first. */
export function fullnessOf({ messages, bytes }: Room): number {
  return Math.max(shareOf(messages), shareOf(bytes));
}

/** Rounded down, so that only a full room says 100%. */
export function percent(share: number): string {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-9)}%`;
}

/** A picture of a number that stands beside it in words. */
export function Meter({ share }: { share: number }): VNode {
  const tone = share >= 1 ? "full" : share >= NEARLY_FULL ? "high" : "";
  return (
    <span class={`meter ${tone}`} aria-hidden="true">
      {share > 0 && <span style={{ width: `${Math.min(share, 1) * 100}%` }} />}
    </span>
  );
}
