import type { Agent, Claim } from "../board/types.js";
import { andMore, linesWithin, nameOf, numbersOf, quotePhrase } from "./quoting.js";

/** What a report says of a pane. */
export interface Briefed {
  readonly agent: Pick<Agent, "paneId" | "persona" | "note" | "questionOrdinals" | "unread">;
  readonly claims: readonly Pick<Claim, "name">[];
}

const PHRASE_CHARS_MAX = 160;
const CLAIMS_BYTES_MAX = 700;

/** Tells a conversation that is new, or has lost its context, who it is and what is waiting. Under 2,000 bytes. */
export function briefingOf({ agent, claims }: Briefed): string {
  const { note, questionOrdinals, unread } = agent;
  const lines = [
    `You are ${nameOf(agent)} on Postroom, a board shared with other agents and the people who run them.`,
    note && `Your note: ${quotePhrase(note, PHRASE_CHARS_MAX)}.`,
    claims.length > 0 && `You hold ${claimNames(claims)}. Release what you are done with.`,
    questionOrdinals.length > 0 &&
      `Your open questions: ${numbersOf(questionOrdinals)}. Answers come to your inbox, so do not ask again.`,
    unread > 0 && `Your inbox has ${unread} unread.`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** The names of the first few claims, and how many more there are. */
export function claimNames(claims: readonly Pick<Claim, "name">[]): string {
  const shown = linesWithin(claims, ({ name }) => quotePhrase(name, PHRASE_CHARS_MAX), CLAIMS_BYTES_MAX);
  return andMore(shown, claims.length);
}
