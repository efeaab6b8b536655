import type { Agent, Claim } from "@postroom/client";
import { allClaims, type Listed } from "@postroom/client/agent/lists";
import { LIST_BYTES_MAX, nameOf, QUOTE_NOTICE, quoteName, quotePhrase } from "@postroom/client/agent/quoting";
import { byNeed, STANDINGS, STATES, standingMs, standingOf } from "@postroom/client/agent/standing";
import { spanOf } from "@postroom/client/agent/times";
import { oneOf, word } from "../arguments.js";
import { tool } from "../tool.js";

const NOTE_CHARS_MAX = 170;
const CLAIMS_SHOWN_MAX = 5;

export const setStatus = tool({
  name: "set_status",
  description:
    "Set the state and note that others see for you in who. Use it when you start something new, get stuck or finish.",
  input: {
    state: oneOf(STATES),
    note: word.optional().describe("One line on what you are doing, or what you wait for."),
  },
  async run(pane, { state, note = "" }, call) {
    await pane.setStatus({ state, note }, call);
    return [`Your state is ${state}.`];
  },
});

export const who = tool({
  name: "who",
  description:
    "List the agents on the board, blocked and silent ones first, with their states, notes, claims and unread posts.",
  input: {
    name: word.optional().describe("Only agents with this in their name, or in the name of a claim."),
    state: oneOf(STANDINGS).optional().describe("Only agents in this state."),
  },
  readOnly: true,
  async run(pane, { name = "", state }, call) {
    const [everyone, claims] = await Promise.all([
      pane.agents(call),
      allClaims(pane.board, pane.session, call),
    ]);
    const claimsOf = ({ paneId }: Agent): Claim[] => claims.filter((claim) => claim.paneId === paneId);
    const hasName = (text: string): boolean => text.toLowerCase().includes(name.toLowerCase());
    const agents = everyone
      .filter((agent) => !state || state === agent.state || state === standingOf(agent))
      .filter((agent) => [agent.paneId, agent.persona, ...claimsOf(agent).map((c) => c.name)].some(hasName))
      .sort(byNeed);

    const lines: string[] = [];
    let chars = 0;
    for (const agent of agents) {
      const held = claimsOf(agent).sort((a, b) => Number(hasName(b.name)) - Number(hasName(a.name)));
      const line = lineOf(agent, held, agent.paneId === pane.id);
      chars += line.length + 1;
      if (chars > LIST_BYTES_MAX) break;
      lines.push(line);
    }
    const self = everyone.find(({ paneId }) => paneId === pane.id) ?? { paneId: pane.id, persona: "" };
    const count = name || state ? `${agents.length} of ${everyone.length}` : agents.length;
    return [
      `You are ${nameOf(self)}. Agents on the board ${quoteName(pane.session)}: ${count}. ${QUOTE_NOTICE}`,
      ...lines,
      lines.length < agents.length &&
        `${agents.length - lines.length} more left out: call who with a name or a state.`,
    ];
  },
});

function lineOf(agent: Listed<Agent>, claims: readonly Claim[], isSelf: boolean): string {
  const names = claims.slice(0, CLAIMS_SHOWN_MAX).map(({ name }) => quotePhrase(name, NOTE_CHARS_MAX));
  const more = claims.length > names.length ? ` and ${claims.length - names.length} more` : "";
  const facts = [
    `${standingOf(agent)} for ${spanOf(standingMs(agent))}`,
    !agent.silent && `seen ${spanOf(agent.nowMs - agent.lastSeenMs)} ago`,
    agent.unread > 0 && `${agent.unread} unread`,
    agent.readOrdinal > 0 && `has read through #${agent.readOrdinal}`,
    names.length > 0 && `holds ${names.join(", ")}${more}`,
    agent.note && `note ${quotePhrase(agent.note, NOTE_CHARS_MAX)}`,
  ];
  return `- ${nameOf(agent)}${isSelf ? " (you)" : ""}: ${facts.filter(Boolean).join(", ")}`;
}
