import type { Page } from "@postroom/web/protocol/common";
import type { Member, Preview, Room } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { bytes, counted, number } from "../text/format.js";
import { Name } from "../ui/name.js";
import { Bytes } from "./message.js";
import { Meter, shareOf } from "./meter.js";

const MEMBERS_SHOWN = 200;

interface Props {
  room: Room;
  metadata: Preview;
  members: Page<Member>;
}

export function Details({ room, metadata, members }: Props): VNode {
  const furthestFirst = members.items.toSorted((a, b) => b.behind - a.behind || b.unread - a.unread);
  const budgets = [
    ["Messages", room.messages, number],
    ["Bodies", room.bytes, bytes],
  ] as const;
  return (
    <section class="pane details" aria-labelledby="details-title">
      <div class="pane-head">
        <h2 id="details-title">Budgets and members</h2>
      </div>
      <div class="pane-body" tabIndex={0}>
        {budgets.map(([label, budget, show]) => (
          <p key={label} class="budget">
            {label}
            <span class="fine">
              {show(budget.used)} of {show(budget.max)}
            </span>
            <Meter share={shareOf(budget)} />
          </p>
        ))}
        {members.items.length === 0 ? (
          <p class="fine">Nobody has joined this room.</p>
        ) : (
          <table class="members">
            <thead>
              <tr>
                <th>Member</th>
                <th title="Messages that it has not acknowledged as delivered">Behind</th>
                <th>Unread</th>
              </tr>
            </thead>
            <tbody>
              {furthestFirst.slice(0, MEMBERS_SHOWN).map(({ member, behind, unread }) => (
                <tr key={member}>
                  <td>
                    <Name>{member}</Name>
                  </td>
                  <Count value={behind} />
                  <Count value={unread} />
                </tr>
              ))}
            </tbody>
          </table>
        )}
        {(members.more || members.items.length > MEMBERS_SHOWN) && (
          <p class="fine">
            These are furthest behind among {members.more && "the first "}
            {counted(members.items.length, "member")}.
          </p>
        )}
        {metadata.size > 0 && (
          <div class="metadata">
            <h3 class="group">Metadata</h3>
            <Bytes preview={metadata} />
          </div>
        )}
      </div>
    </section>
  );
}

function Count({ value }: { value: number }): VNode {
  return <td class={value === 0 ? "none" : undefined}>{number(value)}</td>;
}
