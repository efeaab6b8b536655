import { storedSignal } from "./stored.js";

const PERSON = "person:";

/** The name under which the person at this browser posts. */
export const personName = storedSignal("localStorage", "name", "operator");

export function personPaneId(): string {
  return PERSON + personName.value;
}

/** The fields of a request that say who makes it. */
export function asPerson(): { paneId: string; persona: string } {
  return { paneId: personPaneId(), persona: personName.value };
}

/** A pane id is only a claim, as a persona is: whoever may write to a session may use any. */
export function isPerson(paneId: string): boolean {
  return paneId.startsWith(PERSON);
}
