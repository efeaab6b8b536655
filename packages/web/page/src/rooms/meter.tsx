import type { VNode } from "preact";

const NEARLY_FULL = 0.8;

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
