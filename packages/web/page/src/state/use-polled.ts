import type { Problem } from "@postroom/web/protocol/common";
import { useEffect, useMemo, useReducer, useState } from "preact/hooks";
import { problemOf } from "./api.js";
import { tokens } from "./tokens.js";

const POLL_MS = 2000;

interface Answer<T> {
  /** The last answer for this key, which stays while the service is away. */
  readonly value?: T;
  readonly problem?: Problem;
}

export interface Polled<T> extends Answer<T> {
  /** Asks again now, and ignores any answer that is on its way. The last answer stays meanwhile. */
  refresh(): void;
}

/** A `pauseMs` for an answer that costs the server a reading of `total` items. */
export function pauseByTotal({ total }: { total: number }): number {
  return Math.max(POLL_MS, total / 2);
}

/**
 * Repeats a call while the tab is in view. A new `key` says that `load` now asks for something else. A `pauseMs` that
 * is a function sets the pause anew after each answer.
 */
export function usePolled<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  pauseMs: number | ((answer: T, tookMs: number) => number) = POLL_MS,
): Polled<T> {
  const question = useMemo(() => ({}), [key, tokens.value]);
  const [last, setLast] = useState<{ question?: object; answer: Answer<T> }>({ answer: {} });
  const [round, nextRound] = useReducer<number, void>((count) => count + 1, 0);
  const refresh = useMemo(() => () => nextRound(), []);
  useEffect(() => {
    const stop = new AbortController();
    let timer = 0;
    let nextMs = typeof pauseMs === "number" ? pauseMs : POLL_MS;
    const poll = async (first: boolean): Promise<void> => {
      try {
        if (first || !document.hidden) {
          const startMs = performance.now();
          const value = await load(stop.signal);
          if (typeof pauseMs !== "number") nextMs = pauseMs(value, performance.now() - startMs);
          if (!stop.signal.aborted) setLast({ question, answer: { value } });
        }
      } catch (error) {
        if (stop.signal.aborted) return;
        const problem = problemOf(error);
        setLast((last) => {
          const stays = problem.kind === "away" && last.question === question;
          return { question, answer: { value: stays ? last.answer.value : undefined, problem } };
        });
        if (problem.kind !== "away" && problem.kind !== "missing") return;
      }
      if (!stop.signal.aborted) timer = setTimeout(poll, nextMs, false);
    };
    void poll(true);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [question, round]);
  return { ...(last.question === question && last.answer), refresh };
}
