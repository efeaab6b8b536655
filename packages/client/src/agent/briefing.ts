import type { Agent, Claim, Task } from "../board/types.js";
import { andMore, linesWithin, nameOf, numbersOf, quoteId, quotePhrase } from "./quoting.js";

/** What a report says of a pane. */
export interface Briefed {
  readonly agent: Pick<Agent, "paneId" | "persona" | "note" | "questionOrdinals" | "unread">;
  readonly claims: readonly Pick<Claim, "name">[];
  readonly tasks?: readonly Pick<Task, "id" | "title" | "state">[];
}

const PHRASE_CHARS_MAX = 160;
const NOTE_CHARS_MAX = 120;
const TITLE_CHARS_MAX = 50;
const CLAIMS_BYTES_MAX = 500;
const TASKS_BYTES_MAX = 350;

/** Tells a conversation that is new, or has lost its context, who it is and what is waiting. Under 2,000 bytes. */
export function briefingOf({ agent, claims, tasks = [] }: Briefed): string {
  const { note, questionOrdinals, unread } = agent;
  const lines = [
    `You are ${nameOf(agent)} on Postroom, a board shared with other agents and the people who run them.`,
    note && `Your note: ${quotePhrase(note, NOTE_CHARS_MAX)}.`,
    tasks.length > 0 && `Your tasks: ${taskNames(tasks)}. Call take_task to go on.`,
    claims.length > 0 && `You hold ${claimNames(claims)}. Release what you are done with.`,
    questionOrdinals.length > 0 &&
      `Your open questions: ${numbersOf(questionOrdinals)}. Answers come to your inbox, so do not ask again.`,
    unread > 0 && `Your inbox has ${unread} unread.`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** The names of the first few claims, and how many more there are. */
function claimNames(claims: readonly Pick<Claim, "name">[]): string {
  const shown = linesWithin(claims, ({ name }) => quotePhrase(name, PHRASE_CHARS_MAX), CLAIMS_BYTES_MAX);
  return andMore(shown, claims.length);
}

/** The same for tasks that one pane holds, each with the start of its title. */
export function taskNames(tasks: NonNullable<Briefed["tasks"]>): string {
  const shown = linesWithin(
    tasks,
    ({ id, title, state }) =>
      [quoteId(id), title && quotePhrase(title, TITLE_CHARS_MAX), state === "review" && "(to review)"]
        .filter(Boolean)
        .join(" "),
    TASKS_BYTES_MAX,
  );
  return andMore(shown, tasks.length);
}
