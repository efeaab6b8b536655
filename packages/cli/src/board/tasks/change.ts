import { Directory, labelOf } from "@postroom/client/agent/directory";
import { departureOf, groupCalled } from "@postroom/client/agent/names";
import { quote } from "@postroom/shared/text";
import { show } from "../../terminal/output.js";
import type { Context } from "./context.js";
import { situationOf, tallyOf } from "./wording.js";

interface Change {
  readonly id: string;
  readonly state: string;
  /** The name of the next holder. */
  readonly to: string | undefined;
  readonly note: string | undefined;
}

export async function changeTask(context: Context, { to, ...change }: Change): Promise<void> {
  const { board, session, project, actor, call, group } = context;
  const toPaneId = to === undefined ? "" : await paneCalled(context, to);
  const { task, counts } = await board.updateTask({ session, project, ...actor, ...change, toPaneId }, call);
  await show(group.opts(), { ...task, counts }, `${task.id} ${situationOf(task)} · ${tallyOf(counts)}`);
}

async function paneCalled(context: Context, name: string): Promise<string> {
  const group = groupCalled(name);
  if (group === "all")
    throw new Error(`${quote(name)} is no pane; "tasks retry" makes a task ready for anyone`);
  if (group) return group;
  const directory = await Directory.load(context);
  const pane = directory.require(name);
  if (pane.state === "left")
    throw new Error(`${labelOf(pane)} ${departureOf(pane)}; "tasks retry" makes a task ready for anyone`);
  return pane.paneId;
}
