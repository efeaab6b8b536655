import { addressOf, candidatesOf, type Named, panesCalled } from "@postroom/client/agent/names";
import { nameOf, quoteName } from "@postroom/client/agent/quoting";
import type { Pane } from "./pane.js";
import { ToolError } from "./problems.js";
import type { ToolCall } from "./tool.js";

export interface Recipient {
  readonly fields: { readonly toPaneId?: string; readonly toPersona?: string };
  /** Such as " to alice", for a result. */
  readonly phrase: string;
  readonly warning?: string;
}

const EVERYONE = /^@?(all|everyone|\*)$/i;

/** Whom `name` means. An agent does not write to itself, so "shop" among two of that folder is the other one. */
export async function recipientOf(pane: Pane, name: string | undefined, call: ToolCall): Promise<Recipient> {
  if (!name) return { fields: {}, phrase: "" };
  if (EVERYONE.test(name)) {
    return { fields: {}, phrase: "", warning: "It is in nobody's inbox: others see it when they catch up." };
  }
  const others = (await pane.agents(call)).filter(({ paneId }) => paneId !== pane.id);
  if (name === pane.id)
    throw new ToolError(`${quoteName(name)} is you. Name another agent, or leave out to.`);
  const found = panesCalled(others, name);
  const [fields, first] = [requireAddress(name, found), found[0]];
  if (!first) {
    const warning = `Nobody on the board is called ${quoteName(name)} now. Call who to check the name.`;
    return { fields, phrase: ` to ${quoteName(name)}`, warning };
  }
  return {
    fields,
    phrase:
      found.length > 1
        ? ` to all ${found.length} agents called ${quoteName(first.persona)}`
        : ` to ${nameOf(first)}`,
    warning: first.state === "left" ? "That agent has left, and may never read it." : undefined,
  };
}

/** As `addressOf`, and a tool error for a name that could mean several. */
export function requireAddress(name: string, found: readonly Named[]): Required<Recipient["fields"]> {
  const address = addressOf(name, found);
  if (address) return address;
  throw new ToolError(
    `${quoteName(name)} could be ${candidatesOf(found, nameOf)}. Call again with one of those.`,
  );
}
