import type { Problem } from "@postroom/web/protocol/common";
import { useEffect, useState } from "preact/hooks";
import { problemOf, tokens } from "./api.js";

const POLL_MS = 2000;

export interface Polled<T> {
  /** The last answer, which stays while later attempts fail. */
  readonly value?: T;
  readonly problem?: Problem;
}

/** Repeats a call while the tab is in view. A new `key` says that `load` now asks for something else. */
export function usePolled<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  pauseMs = POLL_MS,
): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  const given = tokens.value;
  useEffect(() => {
    const stop = new AbortController();
    let timer = 0;
    const poll = async (first: boolean): Promise<void> => {
      try {
        if (first || !document.hidden) setPolled({ value: await load(stop.signal) });
      } catch (error) {
        if (stop.signal.aborted) return;
        const problem = problemOf(error);
        setPolled(({ value }) => ({ value: problem.kind === "away" && !first ? value : undefined, problem }));
        if (problem.kind !== "away" && problem.kind !== "missing") return;
      }
      if (!stop.signal.aborted) timer = setTimeout(poll, pauseMs, false);
    };
    void poll(true);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, given]);
  return polled;
}
