import type { Agent } from "@postroom/web/protocol/stream";
import { signal } from "@preact/signals";

const labels = signal<ReadonlyMap<string, string>>(new Map());

/** What a pane is called anywhere on the page. `persona` is the one that it had at the time, if that is known. */
export function nameOf(paneId: string, persona = ""): string {
  return labels.value.get(paneId) ?? (persona || paneId);
}

/** Takes the agents of the session that is on show. */
export function learnNames(agents: readonly Agent[]): void {
  const next = labelsOf(agents);
  const known = labels.peek();
  if (next.size !== known.size || [...next].some(([id, name]) => known.get(id) !== name)) labels.value = next;
}

function labelsOf(agents: readonly Agent[]): ReadonlyMap<string, string> {
  const bearers = Map.groupBy(agents, ({ persona }) => persona);
  return new Map(
    agents.map(({ paneId, persona }) => {
      const shared = persona !== "" && persona !== paneId && bearers.get(persona)?.length !== 1;
      return [paneId, shared ? `${persona} (${paneId})` : persona || paneId];
    }),
  );
}
