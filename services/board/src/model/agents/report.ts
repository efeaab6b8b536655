// What each event of an agent program does to its agent.

import { type Agent, withStatus } from "./agent.js";
import { type Place, RUN_LIMITS, type Run } from "./run.js";

/** board.proto explains each. */
export const REPORTED_EVENTS = [
  "start",
  "yield",
  "switch",
  "prompt",
  "woken",
  "tool",
  "call",
  "permission",
  "waiting",
  "answered",
  "stop",
  "look",
  "pulse",
  "end",
  "disconnect",
  "died",
] as const;
export type ReportedEvent = (typeof REPORTED_EVENTS)[number];

/** A ReportRequest, with digests for its ids. */
export interface Report extends Place, Pick<Run, "asked" | "seat"> {
  readonly event: ReportedEvent;
  readonly paneId: string;
  readonly persona: string;
  /** The start of a made-up pane id. */
  readonly stem: string;
  readonly conversation: string;
  readonly mayBeStale: boolean;
  readonly ageMs: number;
  readonly ancestors: readonly string[];
  readonly subagent: string;
  readonly noSubagents: boolean;
  readonly note: string;
}

const AT_REST = { resting: true, prompts: [], subagents: [], nudged: false, heldUntilMs: 0 };
const FRESH_WAKES = { wakes: {}, wakeRefused: false };
const NEW_RUN = {
  ...AT_REST,
  ...FRESH_WAKES,
  conversations: [],
  hooked: false,
  pulsed: false,
  yielded: false,
  waiter: 0,
  wokenMs: 0,
  wokenThrough: 0,
};

/** These come from the MCP server, the waiter or a bystander, which know less of the run than its hook does. */
const NOT_OF_THE_HOOK: readonly ReportedEvent[] = ["look", "answered", "pulse", "disconnect", "died"];

/** The agent after a report. `head` is the session's newest ordinal. */
export function withReport(known: Agent, report: Report, atMs: number, head: number): Agent {
  const { event } = report;
  if (isOfThePast(report, known.run)) return known;
  if (event === "end" || event === "disconnect" || event === "died") {
    const { run } = known;
    return run && endsRun(report, run) && (known.state !== "left" || event === "end")
      ? withEnd(known, run, event, atMs, head)
      : known;
  }
  const agent = foundAgain(known, report, atMs);
  // A hook that was slow must not bring back an agent that has ended, and nor must a stray pulse.
  if (agent.state === "left" && (event === "yield" || event === "answered")) return agent;
  const isLate = event === "stop" || event === "pulse";
  if (agent.state === "left" && isLate && (!agent.run?.lost || agent.run.process !== report.process))
    return agent;

  const run = movedTo(agent, report);
  const isBack = agent.state === "left" || !agent.run;
  const { state, note, ...changes } = stepOf(
    isBack && agent.state !== "blocked" && agent.state !== "done"
      ? { ...agent, state: event === "pulse" && run.resting ? "idle" : "working" }
      : agent,
    run,
    report,
    atMs,
  );
  const status = withStatus(agent, { ...agent, state, note }, atMs, head);
  const after = { ...status, person: false, run: { ...run, ...changes } };
  return event === "pulse" && !isBack ? { ...after, lastSeenMs: agent.lastSeenMs } : after;
}

/** The agent once its run is over. One that is lost keeps its note, to be reminded of its work. */
export function withEnd(
  agent: Agent,
  run: Run,
  how: "end" | "disconnect" | "died",
  atMs: number,
  head: number,
): Agent {
  const left = withStatus(
    agent,
    { ...agent, state: "left", note: how === "end" ? "" : agent.note },
    atMs,
    head,
  );
  const losses = {
    end: undefined,
    disconnect: "disconnected",
    died: wasBusy(agent, run) ? "crashed" : "died",
  } as const;
  const { prompts, subagents } = run;
  const ended = {
    ...run,
    ...AT_REST,
    resting: run.resting,
    pulsed: false,
    yielded: false,
    lost: losses[how],
    was: how === "end" ? undefined : { state: agent.state, question: agent.blockedOn, prompts, subagents },
  };
  return { ...left, lastSeenMs: how === "died" ? agent.lastSeenMs : left.lastSeenMs, run: ended };
}

/** A lost agent whose process reports again was only out of reach, and is as it was. */
function foundAgain(agent: Agent, { process }: Report, atMs: number): Agent {
  const { run } = agent;
  if (!run?.was || run.process !== process) return agent;
  const { state, question, ...activity } = run.was;
  const found = { ...run, ...activity, lost: undefined, was: undefined };
  return { ...agent, state, blockedOn: question, stateSinceMs: atMs, lastSeenMs: atMs, run: found };
}

/** Codex keeps a conversation that was cleared, and its tools, for a minute. They no longer speak for the pane. */
function isOfThePast({ event, conversation, mayBeStale }: Report, run: Run | undefined): boolean {
  const isEarlier = (run?.conversations.indexOf(conversation) ?? 0) > 0;
  return isEarlier && !mayBeStale && (event === "pulse" || event === "disconnect" || event === "end");
}

/** The end of an earlier process is not the end of the present one. */
function endsRun({ event, process }: Report, run: Run): boolean {
  return event === "end" || process === run.process;
}

function wasBusy({ state }: Agent, { subagents, prompts }: Run): boolean {
  return state === "working" || state === "blocked" || subagents.length + prompts.length > 0;
}

/** The run, in the reporter's conversation and process. */
function movedTo({ run, state }: Agent, report: Report): Run {
  const { event, conversation, program, host, process, project, asked, seat } = report;
  const isOfHook = !NOT_OF_THE_HOOK.includes(event);
  const begins = event === "start" || event === "switch";
  const known = run?.conversations ?? [];
  const isNew = conversation !== "" && (begins || (isOfHook ? !known.includes(conversation) : !known[0]));
  // A prompt shows that an earlier conversation was not cleared after all, so it has its pane back.
  const kept = event === "prompt" ? known.slice(Math.max(known.indexOf(conversation), 0)) : known;
  const conversations = isNew ? [...new Set([conversation, ...known])] : kept;
  // A conversation that is sent to the background goes on in a new process, with no start.
  const hasMoved = isOfHook && conversation === known[0] && process !== run?.process;
  const moves = !run || begins || state === "left" || hasMoved;
  return {
    ...(run && !moves ? run : { ...NEW_RUN, ...run, program, host, process, project, asked, seat }),
    conversations: conversations.slice(0, RUN_LIMITS.conversations),
    hooked: isOfHook || (run?.hooked ?? false),
    // The promise of a pulse was the last process's, or the last conversation's.
    pulsed: event === "pulse" || (run?.pulsed === true && !isNew && (!moves || run.process === process)),
    yielded: event === "yield" || (!isOfHook && run?.yielded === true),
    lost: undefined,
    was: undefined,
    // A waiter is named by its clock, and a new process may have another.
    waiter: !run || (moves && run.process !== process) ? 0 : run.waiter,
  };
}

type Step = Pick<Agent, "state" | "note"> & Partial<Run>;

/** What an agent says of itself outlasts its turn: "blocked" until a prompt, and "done" until it works again. */
function stepOf({ state, note }: Agent, run: Run, report: Report, atMs: number): Step {
  const { subagent } = report;
  const prompts = run.prompts.filter((prompt) => prompt.subagent !== subagent);
  const subagents = run.subagents.filter((id) => id !== subagent);
  const busy = subagent
    ? { subagents: [...new Set([...run.subagents, subagent])].slice(-RUN_LIMITS.subagents) }
    : { resting: false, nudged: false };
  const goingOn = state === "idle" && run.resting && !subagent ? "working" : state;

  switch (report.event === "prompt" && run.nudged ? "woken" : report.event) {
    case "start":
    case "switch":
      if (state === "blocked") return { state, note, ...AT_REST };
      return { state: "idle", note: state === "done" ? "" : note, ...AT_REST };
    case "prompt":
      return { state: "working", note: state === "working" ? note : "", ...AT_REST, ...FRESH_WAKES, ...busy };
    case "woken":
    case "call":
      return { state: goingOn, note, prompts, ...busy };
    case "tool":
      if (subagent || state === "blocked") return { state, note, prompts, ...busy };
      return { state: "working", note: state === "done" ? "" : note, prompts, ...busy };
    case "waiting":
    case "permission": {
      const isKnown =
        report.event === "waiting"
          ? run.prompts.length > 0
          : run.prompts.some((prompt) => prompt.subagent === subagent && prompt.note === report.note);
      if (isKnown) return { state, note };
      const asking = [...prompts, { subagent, note: report.note, since: atMs }];
      return { state: goingOn, note, prompts: asking.slice(-RUN_LIMITS.prompts), ...busy };
    }
    case "answered":
      return { state, note, prompts: [] };
    case "stop": {
      if (subagent) return { state, note, prompts, subagents };
      const rest = report.noSubagents ? { prompts: [], subagents: [] } : { prompts };
      return { state: state === "working" ? "idle" : state, note, ...rest, resting: true, nudged: false };
    }
    default:
      return { state, note };
  }
}
