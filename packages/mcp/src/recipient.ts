import {
  type Address,
  addressingOf,
  candidatesOf,
  groupCalled,
  panesCalled,
} from "@postroom/client/agent/names";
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

/** The id of the one pane that `to` means as a task's holder, or "human". It may be the caller's own. */
export async function holderOf(pane: Pane, to: string, call: ToolCall): Promise<string> {
  const agents = await pane.agents(call);
  const [first, other] = groupCalled(to) ? [] : panesCalled(agents, to);
  if (/^(me|myself)$/i.test(to) || (first?.paneId === pane.id && !other)) return pane.id;
  const addressing = addressingOf(to, agents, { label: nameOf, senderId: pane.id });
  if ("refusal" in addressing) throw new ToolError(`Not changed. ${addressing.refusal}.`);
  const { address, panes } = addressing;
  if (address.toPaneId !== "") return address.toPaneId;
  if (address.toPersona === "human") return "human";
  const advice =
    panes.length > 1 ? `Give one of ${candidatesOf(panes, nameOf)}` : "state=ready frees it for all";
  throw new ToolError(`Not changed. A task has one holder. ${advice}.`);
}

export function phraseOf(address: Address, reader: Pane): string {
  const addressees = addresseesOf(address, reader.id);
  return addressees && ` to ${addressees}`;
}
