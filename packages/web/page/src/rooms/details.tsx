import type { Body, Room } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { bytes, number } from "../text/format.js";
import { BodyView } from "./body.js";
import { Members } from "./members.js";
import { Meter } from "./meter.js";

export function Details({ room, metadata }: { room: Room; metadata: Body }): VNode {
  const budgets = [
    ["Messages", room.messages, number],
    ["Bodies", room.bytes, bytes],
  ] as const;
  return (
    <>
      {budgets.map(([label, { used, max }, show]) => (
        <p key={label} class="budget">
          {label}
          <span class="fine">
            {show(used)} of {show(max)}
          </span>
          <Meter share={used / max} />
        </p>
      ))}
      {metadata.size > 0 && (
        <div class="metadata">
          <h3 class="group">Metadata</h3>
          <BodyView body={metadata} foldedLines={2} />
        </div>
      )}
      <Members room={room.name} />
    </>
  );
}
