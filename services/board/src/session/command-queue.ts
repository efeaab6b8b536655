import type { Refusal } from "@postroom/shared/refusal";
import type { Effect } from "../model/board.js";
import { type Command, type Decision, topicOf } from "../model/plan.js";

export interface Outcome {
  readonly decision: Decision;
  /** The command's effect is in the record. For a retry, this says whether the original is. */
  readonly stored: boolean;
}

interface Submitted {
  readonly command: Command;
  readonly answer: (outcome: Outcome) => void;
  readonly refuse: (refusal: Refusal) => void;
}

/**
 * The commands that wait for a session's writer. There are three kinds, served in this order: a renewal of
 * the roster, displaced commands, and submitted commands. Only a submitted command has a caller waiting.
 */
export class CommandQueue {
  /** Set while a renewal is due, to what it has stored so far. */
  #renewed: Set<string> | undefined;
  /** Already answered live-only, but dropped when the board was rebuilt from the record. They are decided again. */
  #displaced: Command[] = [];
  readonly #submitted: Submitted[] = [];

  get isEmpty(): boolean {
    return !this.#renewed && !this.hasDisplaced && this.#submitted.length === 0;
  }

  get hasDisplaced(): boolean {
    return this.#displaced.length > 0;
  }

  submit(command: Command): Promise<Outcome> {
    return new Promise((answer, refuse) => this.#submitted.push({ command, answer, refuse }));
  }

  addRenewal(): void {
    this.#renewed = new Set();
  }

  /** Notes the part of a renewal that was stored. Otherwise two replicas could cut each other's short for ever. */
  noteRenewed(effects: readonly Effect[]): void {
    for (const effect of effects) this.#renewed?.add(topicOf(effect));
  }

  /** They go ahead of any that are still displaced, because they were decided before those. */
  addDisplaced(commands: readonly Command[]): void {
    const again = commands
      .filter(({ type }) => type !== "renew")
      .map((command) =>
        command.type === "status" || command.type === "report" ? { ...command, displaced: true } : command,
      );
    this.#displaced = [...again, ...this.#displaced];
  }

  /** Every waiting command, in the order of service. */
  *commands(): Generator<Command> {
    if (this.#renewed) yield { type: "renew", atMs: Date.now(), renewed: this.#renewed };
    yield* this.#displaced;
    for (const { command } of this.#submitted) yield command;
  }

  /** Removes one command for each outcome, from the front, and answers those that have a caller. */
  settle(outcomes: readonly Outcome[]): void {
    if (outcomes.length === 0) return;
    const renewals = this.#renewed ? 1 : 0;
    this.#renewed = undefined;
    const displaced = this.#displaced.splice(0, outcomes.length - renewals).length;
    const awaited = outcomes.slice(renewals + displaced);
    const callers = this.#submitted.splice(0, awaited.length);
    for (const [index, outcome] of awaited.entries()) callers[index]?.answer(outcome);
  }

  refuseSubmitted(refusal: Refusal): void {
    for (const { refuse } of this.#submitted.splice(0)) refuse(refusal);
  }
}
