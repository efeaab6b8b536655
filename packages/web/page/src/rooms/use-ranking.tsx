import type { Ranking } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { tokens } from "../state/tokens.js";
import { type Polled, usePolled } from "../state/use-polled.js";
import { counted, sentence } from "../text/format.js";
import { visible } from "../text/visible.js";
import { Time } from "../ui/time.js";

/** A list rests this many times as long as it took to read, so that an open tab costs the store little. */
const REST_FACTOR = 20;
/** One that rests longer than this says how old it is. */
const FRESH_MS = 10_000;

type Dated<Item> = Ranking<Item> & { readonly readMs: number; readonly restMs: number };
export type PolledRanking<Item> = Polled<Dated<Item>> & { readonly refreshing: boolean };

/** Polls a list that may take a scan of the store. */
export function useRanking<Item>(
  key: string,
  load: (signal: AbortSignal) => Promise<Ranking<Item>>,
): PolledRanking<Item> {
  const held = useMemo<{ last?: Dated<Item> | undefined }>(() => ({}), [key, tokens.value]);
  const polled = usePolled(key, async (signal) => {
    const readMs = Date.now();
    if (held.last && readMs < held.last.readMs + held.last.restMs) return held.last;
    const ranking = await load(signal);
    held.last = { ...ranking, readMs, restMs: (ranking.tookMs ?? 0) * REST_FACTOR };
    return held.last;
  });
  const refresh = (): void => {
    held.last = undefined;
    polled.refresh();
  };
  return { ...polled, refresh, refreshing: !held.last };
}

/** Says that a list is on its way, cannot be had, is partial or is old. */
export function RankingNote({ of, noun }: { of: PolledRanking<unknown>; noun: string }): VNode {
  const { value, problem, refresh, refreshing } = of;
  if (!value && problem) return <p class="problem list-note">{sentence(visible(problem.message))}</p>;
  if (!value) return <p class="fine list-note pending">Reading the {noun}s…</p>;
  return (
    <>
      {value.partial && (
        <p class="problem list-note">
          Time ran out, so this ranks only the first {counted(value.among ?? 0, noun)} by name. Others may
          belong above these.
        </p>
      )}
      {value.restMs > FRESH_MS && (
        <p class="fine list-note">
          As of <Time ms={value.readMs} />.{" "}
          <button type="button" class="text-button" onClick={refresh}>
            {refreshing ? "Reading…" : "Read again"}
          </button>
        </p>
      )}
    </>
  );
}
