// Which pane a report is of.

import { hash } from "node:crypto";
import { type Agent, newAgent } from "./agent.js";
import type { Report, ReportedEvent } from "./report.js";
import type { Run } from "./run.js";

/** The agents that a report may be of. */
export interface Seats {
  get(paneId: string): Agent | undefined;
  /** At least those that have a run. */
  saved(): Agent[];
}

type Seated = Agent & { readonly run: Run };

const WITHOUT_A_NEW_PANE: readonly ReportedEvent[] = [
  "yield",
  "answered",
  "pulse",
  "end",
  "disconnect",
  "died",
];
const DIGEST_CHARS = 6;
/** The last report before a clear may arrive this long after it. */
const SLOW_HOOK_MS = 1000;

/** Whether a conversation that has no pane gets one. */
export function givesAPane({ event }: Report): boolean {
  return !WITHOUT_A_NEW_PANE.includes(event);
}

/** The agent as it stands before the report, under the name that the report gives. It may be a new one. */
export function seatOf(seats: Seats, report: Report, atMs: number): Agent | undefined {
  const known = knownSeat(seats, report, atMs);
  if (known || !givesAPane(report)) return known;
  const { paneId, persona } = report;
  const child = isChild(seats, report);
  const agent = child ? undefined : paneId ? askedFor(seats, report, atMs) : lostInFolder(seats, report);
  if (agent) return persona ? { ...agent, persona } : agent;
  // A run that could not have the pane that it asked for has inherited its persona too.
  const id = madeUpId(seats, report);
  return newAgent(id, atMs, (!child && !paneId && persona) || id);
}

function knownSeat(seats: Seats, report: Report, atMs: number): Agent | undefined {
  const { event, conversation, process, asked, seat } = report;
  if (event === "died" && conversation === "") return seats.get(report.paneId);
  const fitting = seats
    .saved()
    .filter(
      (agent): agent is Seated => agent.run !== undefined && (asked === "" || agent.run.asked === asked),
    );
  const inProcess = fitting.filter(({ run }) => run.process === process && run.host === report.host);
  const neighbours = inProcess.filter(
    ({ run }) => run.asked === asked && (asked !== "" || run.seat === seat),
  );
  const present = neighbours.filter(({ state }) => state !== "left");
  if (conversation === "") return latest(present) ?? latest(neighbours);

  // An old conversation in another process neither takes nor shares the pane of the one that followed it.
  const isInUse = ({ state, run }: Seated): boolean =>
    state !== "left" && run.conversations[0] !== conversation && run.process !== process;
  const own = latest(
    fitting.filter((agent) => agent.run.conversations.includes(conversation) && !isInUse(agent)),
  );
  if (report.mayBeStale && (!own || own.state === "left"))
    return latest(present.filter(({ run }) => run.hooked)) ?? own;
  if (own) return own;
  const before =
    yieldedTo(seats, report) ??
    (event === "switch" ? clearedAmong(neighbours, atMs - report.ageMs) : undefined);
  return before ?? latest(present.filter(({ run }) => run.conversations.length === 0));
}

/** The pane that has made way for the conversation that a report begins. */
function yieldedTo(seats: Seats, { event, host, process, asked, seat }: Report): Agent | undefined {
  if (event !== "start" && event !== "switch") return undefined;
  const yielded = seats.saved().filter(({ run }) => run?.yielded && run.host === host && run.asked === asked);
  const inFolder = event === "switch" ? yielded.filter(({ run }) => run?.seat === seat) : [];
  return latest(yielded.filter(({ run }) => run?.process === process)) ?? latest(inFolder);
}

/**
 * Codex does not say which of a process's conversations was cleared. It is one that was at rest then and has done
 * nothing since. Of several that are still there none is chosen, because the others are in use.
 */
function clearedAmong(neighbours: readonly Seated[], clearedMs: number): Agent | undefined {
  const ended = neighbours.filter(({ state, stateSinceMs }) => state === "left" && stateSinceMs > clearedMs);
  const present = neighbours.filter(({ state }) => state !== "left");
  const quiet = present.filter(({ lastSeenMs }) => lastSeenMs <= clearedMs + SLOW_HOOK_MS);
  const candidates = quiet.length > 1 ? quiet.filter(({ run }) => run.resting) : quiet;
  return latest(ended) ?? (candidates.length === 1 ? candidates[0] : undefined);
}

/** The pane that made way for a conversation, if that turns out to have another of its own. */
export function vacatedBy(seats: Seats, report: Report, { paneId }: Agent): Agent | undefined {
  const yielded = yieldedTo(seats, report);
  return yielded?.paneId !== paneId && yielded?.run?.process === report.process ? yielded : undefined;
}

/** A run that an agent starts with other variables, or in another folder, is meant as an agent of its own. */
function isChild(seats: Seats, { host, ancestors, asked, seat }: Report): boolean {
  const isAbove = (run: Run): boolean => run.host === host && ancestors.includes(run.process);
  const isAlike = (run: Run): boolean => run.asked === asked && (asked !== "" || run.seat === seat);
  return seats.saved().some(({ state, run }) => state !== "left" && run && isAbove(run) && isAlike(run));
}

/** A child run inherits its parent's variables, so a pane that is in use on the same host is not given up. */
function askedFor(
  seats: Seats,
  { paneId, persona, conversation, host }: Report,
  atMs: number,
): Agent | undefined {
  const agent = seats.get(paneId) ?? newAgent(paneId, atMs, persona || paneId);
  const { run, state } = agent;
  const isInUse = state !== "left" && run?.host === host && run.conversations.length > 0;
  return isInUse && conversation !== "" ? undefined : agent;
}

function lostInFolder(seats: Seats, { seat, asked }: Report): Agent | undefined {
  return latest(seats.saved().filter(({ run }) => run?.lost && run.seat === seat && run.asked === asked));
}

function madeUpId(seats: Seats, { stem, seat, asked, conversation, process }: Report): string {
  for (let attempt = 0; ; attempt++) {
    const digest = hash("sha256", JSON.stringify([seat, asked, conversation || process, attempt]));
    const paneId = `${stem}-${digest.slice(0, DIGEST_CHARS)}`;
    if (!seats.get(paneId)) return paneId;
  }
}

function latest<One extends Agent>(agents: readonly One[]): One | undefined {
  return agents.reduce<One | undefined>((a, b) => (a && a.lastSeenMs > b.lastSeenMs ? a : b), undefined);
}
