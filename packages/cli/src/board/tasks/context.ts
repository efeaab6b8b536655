import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { type Actor, actorOf } from "../pane-flags.js";
import { projectLabel, projectOf } from "../project.js";
import { inSession, type Place, readingSession } from "../session.js";

/** What a subcommand of `board tasks` works with. */
export interface Context extends Place {
  /** The command `board`. */
  readonly group: Command;
  readonly project: string;
  /** Its pane id is empty in a command that only reads. */
  readonly actor: Actor;
}

export function inProject(command: Command, work: (context: Context) => Promise<void>): Promise<void> {
  const group = command.parent?.parent as Command;
  const { project } = projectOf(command.optsWithGlobals());
  // Only `add` is meant to make a session. To any other, a mistyped one would look like one with no work.
  const open = command.name() === "add" ? inSession : readingSession;
  return open(group, async (place) => {
    const context = { ...place, group, project, actor: actorOf(command) };
    try {
      await work(context);
    } catch (error) {
      if (!isRefusal(error, "TASK_NOT_READY")) throw error;
      const { id = "", cause } = error.metadata;
      if (cause === "failed") throw new Error(`task ${quote(id)} has failed; "tasks retry" tries it again`);
      if (cause === "cancelled")
        throw new Error(`task ${quote(id)} is cancelled; "tasks retry" brings it back`);
      throw cause === "unknown" ? await noSuchTask(context, id) : error;
    }
  });
}

/** Names a project that has the task, since the likeliest cause is the wrong folder. */
export async function noSuchTask({ board, session, project, call }: Context, id: string): Promise<Error> {
  const request = { session, allProjects: true, ids: [id], brief: true, pageSize: 1 };
  const { value: other } = await board.listTasks(request, call).next();
  const hint = other ? `; ${projectLabel(other.project)} has one, so give --project` : "";
  return new Error(`the project ${projectLabel(project)} has no task ${quote(id)}${hint}`);
}
