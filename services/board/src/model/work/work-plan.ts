import { type AddCommand, decideAdd } from "./adding.js";
import { type ClaimCommand, decideClaim } from "./claiming.js";
import type { PlannedWork, WorkDecision } from "./planned-work.js";
import { decideRelease, type ReleaseCommand } from "./releasing.js";
import { decideTake, type TakeCommand } from "./taking.js";
import { type TendCommand, tend } from "./tending.js";
import { decideUpdate, type UpdateCommand } from "./updating.js";

export type WorkCommand =
  ClaimCommand | ReleaseCommand | AddCommand | TakeCommand | UpdateCommand | TendCommand;

type Decide<Command> = (work: PlannedWork, command: Command) => WorkDecision;

const DECIDERS: { [Command in WorkCommand as Command["type"]]: Decide<Command> } = {
  claim: decideClaim,
  release: decideRelease,
  "add-tasks": decideAdd,
  "take-task": decideTake,
  "update-task": decideUpdate,
  tend: (work, command) => ({ verdict: "accepted", effects: tend(work, command) }),
};

export function isWorkCommand(command: { readonly type: string }): command is WorkCommand {
  return command.type in DECIDERS;
}

export function decideWork(work: PlannedWork, command: WorkCommand): WorkDecision {
  return (DECIDERS[command.type] as Decide<WorkCommand>)(work, command);
}
