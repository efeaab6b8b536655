import type { Claim } from "@postroom/web/protocol/stream";
import type { HeldTask } from "@postroom/web/protocol/tasks";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { call } from "../state/api.js";
import { usePolled } from "../state/use-polled.js";
import { duration, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";

/** The tasks that are held, by pane. */
export function useHeldTasks(session: string): { tasksOf: Map<string, HeldTask[]>; cut: boolean } {
  const { value } = usePolled(session, (signal) => call("heldTasks", { session }, signal));
  return useMemo(
    () => ({ tasksOf: Map.groupBy(value?.items ?? [], ({ paneId }) => paneId), cut: value?.more === true }),
    [value],
  );
}

export function heldWords({ id, title, state }: HeldTask): string {
  return visibleName(`${state === "review" ? "Reviews" : "Task"} ${id}${title && `: ${title}`}`);
}

export interface ShownClaims {
  readonly first: readonly { name: string; terms: string }[];
  readonly more: number;
}

export function shownClaims(claims: readonly Claim[], max: number, nowMs: number): ShownClaims {
  const first = claims.slice(0, max).map((claim) => ({ name: claim.name, terms: termsOf(claim, nowMs) }));
  return { first, more: claims.length - first.length };
}

function termsOf({ project, taskId, lasting, expiresMs }: Claim, nowMs: number): string {
  const length = lasting ? "as long as its holder is seen" : `another ${duration(expiresMs - nowMs)}`;
  const scope = `${project && ` in ${visibleName(project)}`}${taskId && ` with task ${visibleName(taskId)},`}`;
  return `Claimed${scope} for ${length}`;
}

export function Claims({ first, more }: ShownClaims): VNode | null {
  if (first.length === 0) return null;
  return (
    <span class="claims">
      {first.map(({ name, terms }) => (
        <span key={`${terms} ${name}`} class="claim" title={terms}>
          <Icon name="lock" />
          <Name>{name}</Name>
        </span>
      ))}
      {more > 0 && <span class="claim">+{number(more)}</span>}
    </span>
  );
}
