import { computed, type ReadonlySignal } from "@preact/signals";
import { useState } from "preact/hooks";

/** A computed list that changes only when its items do. `list` is given the last one, and is never replaced. */
export function useSteady<T>(list: (last: readonly T[]) => readonly T[]): ReadonlySignal<readonly T[]> {
  return useState(() => {
    let last: readonly T[] = [];
    return computed(() => {
      const next = list(last);
      if (next.length !== last.length || next.some((item, index) => item !== last[index])) last = next;
      return last;
    });
  })[0];
}
