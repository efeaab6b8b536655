import type { BoardConf } from "../../conf.js";
import type { Board, Effect } from "../board.js";
import type { Post } from "../post.js";
import type { Pane } from "../roster.js";
import { comeBack } from "../work/losses.js";
import type { PlannedWork } from "../work/planned-work.js";
import { type Agent, isRunning, newAgent, type Status, withPost, withStatus } from "./agent.js";
import type { Agents } from "./agents.js";
import type { AgentDecision, PlannedAgents } from "./planned-agents.js";
import { type Report, withEnd, withReport } from "./report.js";
import { seatOf, vacatedBy } from "./seating.js";
import { type Caller, wakeDueMs, withCallers } from "./wakes.js";

interface ByPane {
  readonly paneId: string;
  readonly atMs: number;
}

interface Displaceable {
  /** It was answered live-only, and yields to a state that the agent has entered since. */
  readonly displaced?: boolean;
}

type StatusCommand = { readonly type: "status" } & Status & ByPane & Displaceable;
type ReadCommand = { readonly type: "read"; readonly ordinal: number } & ByPane;
/** `callers` are the pane's unread posts. With none, it only names the waiter. */
type WakeCommand = {
  readonly type: "wake";
  readonly waiter: number;
  readonly callers: readonly Caller[];
} & ByPane;

/** The pulses of the pane's process have stopped. */
type DeathCommand = { readonly type: "death"; readonly process: string } & ByPane;

interface ReportCommand extends Displaceable {
  readonly type: "report";
  readonly report: Report;
  readonly atMs: number;
  /** Set if the reporter wants the pane's unread posts, and there are some. */
  readonly wanted?: { readonly holdMs: number; readonly callers: readonly Caller[] } | undefined;
}

export type AgentCommand = StatusCommand | ReadCommand | ReportCommand | WakeCommand | DeathCommand;

/** Derived agents are saved only while the record has this much room for each saved one. */
const RECORD_BYTES_PER_AGENT = 16 * 1024;

/** The saved agents, and as many of the derived ones as may be saved. */
export function agentsToSave(agents: Agents, limits: BoardConf): Agent[] {
  return [...agents.saved(), ...withinRoom(agents.derived(), agents, limits)];
}

/** The derived agents that may be saved. Half of agents_max is left to panes that ask for a place. */
function withinRoom(derived: readonly Agent[], { savedCount }: Agents, limits: BoardConf): Agent[] {
  const savedMax = Math.min(limits.agents_max / 2, limits.retention_bytes_max / RECORD_BYTES_PER_AGENT);
  return derived.slice(0, Math.max(savedMax - savedCount, 0));
}

/** The part of a plan that decides on agents. */
export class AgentPlan {
  readonly #board: Board;
  readonly #limits: BoardConf;
  readonly #mayBeStale: boolean;
  readonly #work: PlannedWork;
  readonly planned: PlannedAgents;

  constructor(board: Board, work: PlannedWork, limits: BoardConf, mayBeStale: boolean) {
    this.#mayBeStale = mayBeStale;
    this.#board = board;
    this.#limits = limits;
    this.#work = work;
    this.planned = work.agents;
  }

  /** `head` is the newest ordinal, of the planned posts too. */
  decide(command: AgentCommand, head: number): AgentDecision {
    switch (command.type) {
      case "status":
        return this.#status(command, head);
      case "read":
        return this.#read(command, head);
      case "report":
        return this.#report(command, head);
      case "wake":
        return this.#wake(command);
      case "death":
        return this.#death(command, head);
    }
  }

  notePost(post: Post): void {
    if (post.paneId !== "") this.planned.derive(withPost(this.planned.get(post.paneId), post));
  }

  /** The effects that a registration needs beside its own: an agent's entry, if the name changes its inbox. */
  notePane({ paneId, persona, lastSeenMs }: Pane, head: number): readonly Effect[] {
    const known = this.planned.get(paneId);
    const agent = known
      ? { ...withStatus(known, { ...known, persona }, lastSeenMs, head), run: known.run }
      : newAgent(paneId, lastSeenMs, persona);
    if (known ? agent.persona !== known.persona : this.planned.readByBearers(persona) > 0)
      return this.#save(agent, lastSeenMs).effects;
    if (!known) this.planned.derive(agent);
    return [];
  }

  /** Writes the saved agents again. Derived agents are saved too, to outlast their posts. */
  renewals(): Effect[] {
    return agentsToSave(this.#board.agents, this.#limits).map((agent) => ({ type: "agent", agent }));
  }

  /** Saves the derived agents among panes that leave the roster, to outlast their registrations. */
  keep(paneIds: ReadonlySet<string>): Effect[] {
    const leaving = this.#board.agents.derived().filter(({ paneId }) => paneIds.has(paneId));
    return withinRoom(leaving, this.#board.agents, this.#limits).map((agent) => ({ type: "agent", agent }));
  }

  #status(command: StatusCommand, head: number): AgentDecision {
    const { paneId, atMs, blockedOn } = command;
    const known = this.planned.get(paneId);
    if (isOvertaken(command, known)) return unchanged(known);
    // The answer may have come between the question and this status.
    const isAnswered = blockedOn && blockedOn <= this.#board.head && !this.#board.questions.isOpen(blockedOn);
    const status = isAnswered ? ({ ...command, state: "working", note: "" } as const) : command;
    const agent = withStatus(known, status, atMs, head);
    return this.#mayBeStale ? this.#save(agent, atMs) : this.#saveIfChanged(agent, atMs);
  }

  #read({ paneId, ordinal, atMs }: ReadCommand, head: number): AgentDecision {
    const known = this.planned.get(paneId) ?? newAgent(paneId, atMs);
    const { run, blockedOn } = known;
    const letGo = run?.heldUntilMs ? { ...known, run: { ...run, heldUntilMs: 0 } } : known;
    if (ordinal <= known.readOrdinal) return letGo === known ? unchanged(known) : this.#save(letGo, atMs);
    const agent = { ...letGo, readOrdinal: ordinal, lastSeenMs: Math.max(known.lastSeenMs, atMs) };
    const isAnswered = blockedOn > 0 && ordinal > blockedOn && !this.#board.questions.isOpen(blockedOn);
    const state = run?.hooked && run.resting ? "idle" : "working";
    return this.#save(
      isAnswered ? withStatus(agent, { ...agent, state, note: "" }, atMs, head) : agent,
      atMs,
    );
  }

  #report(command: ReportCommand, head: number): AgentDecision {
    const { report, atMs } = command;
    const seat = seatOf(this.planned, report, atMs);
    if (!seat || isOvertaken(command, seat)) return unchanged(seat);
    const after = withReport(seat, report, atMs, head);
    const agent = this.#handingOver(after, command, head);
    // These come first, since a write that is cut short after the agent's entry would not find it lost again.
    const regained = seat.run?.lost && isRunning(agent) ? comeBack(this.#work, agent, atMs) : [];
    // Without a write now and then, a restart would take an agent in a long turn for silent.
    const isStale =
      agent.lastSeenMs === atMs &&
      atMs - this.#board.agents.storedSeenMs(agent.paneId) >= this.#limits.silent_after_ms / 2;
    const decision = isStale ? this.#save(agent, atMs) : this.#saveIfChanged(agent, atMs);
    const granted = agent.run?.heldUntilMs !== after.run?.heldUntilMs;
    const vacated = decision.verdict === "accepted" ? vacatedBy(this.planned, report, seat) : undefined;
    const leaving = vacated?.run
      ? this.#saveIfChanged(withEnd(vacated, vacated.run, "end", atMs, head), atMs).effects
      : [];
    return { ...decision, effects: [...regained, ...decision.effects, ...leaving], granted };
  }

  /** The agent with its unread posts held for the reporter, if it wants them and may have them. */
  #handingOver(agent: Agent, { report, wanted, atMs }: ReportCommand, head: number): Agent {
    const callers = wanted?.callers.filter(({ ordinal }) => ordinal > agent.readOrdinal) ?? [];
    if (!wanted || !agent.run || !isRunning(agent) || callers.length === 0 || atMs < agent.run.heldUntilMs)
      return agent;
    const heldUntilMs = atMs + wanted.holdMs;
    if (report.event !== "stop") return { ...agent, run: { ...agent.run, heldUntilMs } };
    const run = withCallers(agent.run, callers, atMs, this.#limits);
    if (!run.nudged) return { ...agent, run };
    const before = this.planned.get(agent.paneId);
    const woken = withReport(
      { ...agent, run: { ...run, heldUntilMs } },
      { ...report, event: "woken" },
      atMs,
      head,
    );
    return woken.state === before?.state ? { ...woken, stateSinceMs: before.stateSinceMs } : woken;
  }

  #wake({ paneId, waiter, callers, atMs }: WakeCommand): AgentDecision {
    const agent = this.planned.get(paneId);
    if (!agent?.run || waiter < agent.run.waiter) return unchanged(agent);
    // The last waiter may have ended with its nudge, so a new one need not wait to repeat it.
    const run = waiter > agent.run.waiter ? { ...agent.run, waiter, wokenMs: 0 } : agent.run;
    const unread = callers.filter(({ ordinal }) => ordinal > agent.readOrdinal);
    const isDue = isRunning(agent) && wakeDueMs(run, unread.at(-1)?.ordinal ?? 0, this.#limits) <= atMs;
    const weighed = isDue ? withCallers(run, unread, atMs, this.#limits) : run;
    return { ...this.#saveIfChanged({ ...agent, run: weighed }, atMs), granted: isDue && weighed.nudged };
  }

  #death({ paneId, process, atMs }: DeathCommand, head: number): AgentDecision {
    const agent = this.planned.get(paneId);
    if (agent?.run?.process !== process || !isRunning(agent)) return unchanged(agent);
    return this.#save(withEnd(agent, agent.run, "died", atMs, head), atMs);
  }

  #saveIfChanged(agent: Agent, atMs: number): AgentDecision {
    const effects = this.planned.saveIfChanged(agent, atMs);
    return effects?.length === 0 ? unchanged(agent) : this.#saved(agent, effects);
  }

  #save(agent: Agent, atMs: number): AgentDecision {
    return this.#saved(agent, this.planned.save(agent, atMs));
  }

  #saved(agent: Agent, effects: Effect[] | undefined): AgentDecision {
    if (!effects) return { verdict: "agents-full", effects: [] };
    return { verdict: "accepted", effects, agent: this.planned.get(agent.paneId) };
  }
}

function unchanged(agent: Agent | undefined): AgentDecision {
  return { verdict: "accepted", effects: [], agent };
}

function isOvertaken({ displaced, atMs }: StatusCommand | ReportCommand, known: Agent | undefined): boolean {
  return displaced === true && known !== undefined && known.stateSinceMs > atMs;
}
