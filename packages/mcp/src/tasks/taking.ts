// Taking a task for a call that its client may give up at any moment.

import type { TakenTask } from "@postroom/client";
import type { Pane } from "../pane.js";
import type { ToolCall } from "../time-limits.js";
import { namingCause } from "./words.js";

/** Takes a task, if there is one, and gives what `show` makes of that. If the call is given up first, it goes back. */
export function takeToShow<Shown>(
  pane: Pane,
  { id, waitMs }: { readonly id: string; readonly waitMs: number },
  call: ToolCall,
  show: (taken: TakenTask) => Promise<Shown>,
): Promise<Shown> {
  return pane.once(["take", id], async (idempotencyKey) => {
    call.signal.throwIfAborted();
    const request = { ...pane.inProject, id, idempotencyKey, unseenMs: 0 };
    const taking = pane.board.takeTask({ ...request, waitMs }, call);
    const giveBack = async (undoing: ToolCall): Promise<void> => {
      // An attempt that was cut off may have taken one, which only a call with its key tells.
      const { task } = await taking.catch(() => pane.board.takeTask(request, undoing));
      if (task?.state === "active")
        await pane.board.updateTask({ ...pane.inProject, id: task.id, state: "ready" }, undoing);
    };
    const undo = (): void => pane.undo(giveBack);
    call.signal.addEventListener("abort", undo);
    try {
      const shown = await show(await taking);
      call.signal.throwIfAborted();
      return shown;
    } catch (error) {
      throw namingCause(error);
    } finally {
      call.signal.removeEventListener("abort", undo);
    }
  });
}
