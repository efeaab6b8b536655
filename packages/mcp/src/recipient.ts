import { type Address, addressingOf } from "@postroom/client/agent/names";
import { addresseesOf, nameOf, quoteName } from "@postroom/client/agent/quoting";
import type { Pane } from "./pane.js";
import { ToolError } from "./problems.js";
import type { ToolCall } from "./time-limits.js";

export interface Recipient {
  readonly address: Address;
  /** Such as " to alice", for a result. */
  readonly phrase: string;
}

/** Whom `to` means. Undefined if it is empty, and a tool error if one of its names reaches nobody. */
export async function recipientOf(
  pane: Pane,
  to: string | readonly string[] | undefined,
  call: ToolCall,
): Promise<Recipient | undefined> {
  if (!to?.length) return undefined;
  const addressing = addressingOf(to, await pane.agents(call), { label: nameOf, senderId: pane.id });
  if ("refusal" in addressing) throw new ToolError(`Not posted. ${addressing.refusal}.`);
  const { address, panes } = addressing;
  const isShared = address.toPersona !== "" && panes.length > 1;
  const phrase = isShared
    ? ` to all ${panes.length} agents called ${quoteName(address.toPersona)}`
    : phraseOf(address, pane);
  return { address, phrase };
}

export function phraseOf(address: Address, reader: Pane): string {
  const addressees = addresseesOf(address, reader.id);
  return addressees && ` to ${addressees}`;
}
