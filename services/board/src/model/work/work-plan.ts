import { type AddCommand, decideAdd } from "./adding.js";
import { type ClaimCommand, decideClaim } from "./claiming.js";
import type { PlannedWork, WorkDecision } from "./planned-work.js";
import { decideRelease, type ReleaseCommand } from "./releasing.js";
import { decideTake, type TakeCommand } from "./taking.js";
import { type TendCommand, tend } from "./tending.js";
import { decideUpdate, type UpdateCommand } from "./updating.js";

export type WorkCommand =
  ClaimCommand | ReleaseCommand | AddCommand | TakeCommand | UpdateCommand | TendCommand;

const TYPES: ReadonlySet<string> = new Set<WorkCommand["type"]>([
  "claim",
  "release",
  "add-tasks",
  "take-task",
  "update-task",
  "tend",
]);

export function isWorkCommand(command: { readonly type: string }): command is WorkCommand {
  return TYPES.has(command.type);
}

export function decideWork(work: PlannedWork, command: WorkCommand): WorkDecision {
  switch (command.type) {
    case "claim":
      return decideClaim(work, command);
    case "release":
      return decideRelease(work, command);
    case "add-tasks":
      return decideAdd(work, command);
    case "take-task":
      return decideTake(work, command);
    case "update-task":
      return decideUpdate(work, command);
    case "tend":
      return { verdict: "accepted", effects: tend(work, command) };
  }
}
