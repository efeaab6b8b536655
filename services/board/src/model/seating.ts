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

const WITHOUT_A_NEW_PANE: readonly ReportedEvent[] = ["pulse", "end", "disconnect", "died"];
const DIGEST_CHARS = 6;

/** Whether a conversation that has no pane gets one. */
export function givesAPane({ event }: Report): boolean {
  return !WITHOUT_A_NEW_PANE.includes(event);
}

/** The agent as it stands before the report, under the name that the report gives. It may be a new one. */
export function seatOf(seats: Seats, report: Report, atMs: number): Agent | undefined {
  const known = knownSeat(seats, report);
  if (known || !givesAPane(report)) return known;
  const { paneId, persona, child } = report;
  const agent = child ? undefined : paneId ? askedFor(seats, report, atMs) : lostInFolder(seats, report);
  if (agent) return persona ? { ...agent, persona } : agent;
  // A run that could not have the pane that it asked for has inherited its persona too.
  const id = madeUpId(seats, report);
  return newAgent(id, atMs, (!child && !paneId && persona) || id);
}

function knownSeat(seats: Seats, report: Report): Agent | undefined {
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

  // An old conversation that is resumed elsewhere does not take the pane from the one that followed it.
  const isInUse = ({ state, run }: Seated): boolean =>
    event === "start" && state !== "left" && run.conversations[0] !== conversation && run.process !== process;
  const own = latest(
    fitting.filter((agent) => agent.run.conversations.includes(conversation) && !isInUse(agent)),
  );
  if (report.mayBeStale && (!own || own.state === "left"))
    return latest(present.filter(({ run }) => run.hooked)) ?? own;
  if (own) return own;
  if (event !== "switch") return latest(present.filter(({ run }) => run.conversations.length === 0));
  const replaced = fitting.filter(({ run }) => run.conversations[0] === report.replaces);
  return latest(replaced) ?? latest(present) ?? latest(inProcess.filter(({ state }) => state !== "left"));
}

/** The pane whose conversation a "switch" ends, if that is not the one that the new conversation has. */
export function vacatedBy(seats: Seats, report: Report, { paneId }: Agent): Agent | undefined {
  if (report.event !== "switch" || report.replaces === "") return undefined;
  return seats
    .saved()
    .find((other) => other.paneId !== paneId && other.run?.conversations[0] === report.replaces);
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
