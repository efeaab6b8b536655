import type { Ranking } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Polled, usePolled } from "../state/use-polled.js";
import { counted, sentence } from "../text/format.js";
import { Time } from "../ui/time.js";

/** A list rests this many times as long as it took to read, so that an open tab costs the store little. */
const [REST_FACTOR, REST_MS_MIN] = [20, 2000];
/** One that rests longer than this says how old it is. */
const FRESH_MS = 10_000;

export type PolledRanking<Item> = Polled<Ranking<Item> & { readonly readMs: number }>;

/** Polls a list that may take a scan of the store. */
export function useRanking<Item>(
  key: string,
  load: (signal: AbortSignal) => Promise<Ranking<Item>>,
): PolledRanking<Item> {
  return usePolled(key, async (signal) => ({ readMs: Date.now(), ...(await load(signal)) }), restMsOf);
}

function restMsOf({ tookMs = 0 }: Ranking<unknown>): number {
  return Math.max(tookMs * REST_FACTOR, REST_MS_MIN);
}

/** Says that a list is on its way, cannot be had, is partial or is old. */
export function RankingNote({ of, noun }: { of: PolledRanking<unknown>; noun: string }): VNode {
  const { value, problem, refresh } = of;
  const [replaced, setReplaced] = useState<object>();
  const readAgain = (): void => {
    setReplaced(value);
    refresh();
  };
  if (!value && problem) return <p class="problem list-note">{sentence(problem.message)}</p>;
  if (!value) return <p class="fine list-note pending">Reading the {noun}s…</p>;
  return (
    <>
      {value.partial && (
        <p class="problem list-note">
          Time ran out, so this ranks only the first {counted(value.among ?? 0, noun)} by name. Others may
          belong above these.
        </p>
      )}
      {restMsOf(value) > FRESH_MS && (
        <p class="fine list-note">
          As of <Time ms={value.readMs} />.{" "}
          <button type="button" class="text-button" onClick={readAgain}>
            {replaced === value ? "Reading…" : "Read again"}
          </button>
        </p>
      )}
    </>
  );
}
