import type { Task, TaskCounts } from "@postroom/client";
import { STALLED_STATES } from "@postroom/client/agent/hold-ups";
import type { Pane } from "../pane.js";
import type { ToolCall } from "../time-limits.js";

/** The tasks among which to look for dead ends. It never fails, because a write that landed must reach the model. */
export async function stalledIn(
  pane: Pane,
  project: string,
  call: ToolCall,
  counts?: TaskCounts,
): Promise<Task[]> {
  if (counts && (counts.waiting === 0 || counts.failed + counts.cancelled === 0)) return [];
  return pane.tasks({ project, states: STALLED_STATES }, call).catch(() => []);
}
