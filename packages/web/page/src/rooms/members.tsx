import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../state/api.js";
import { go, route } from "../state/route.js";
import { number } from "../text/format.js";
import { Name } from "../ui/name.js";
import { SearchBox } from "../ui/search-box.js";
import { RankingNote, useRanking } from "./use-ranking.js";

export function Members({ room }: { room: string }): VNode {
  const typed = route.value.members;
  const search = typed.trim();
  /** The ranks at which the pages after the first began, which hold for one search. */
  const [turned, setTurned] = useState({ search, skips: [] as number[] });
  const skips = turned.search === search ? turned.skips : [];
  const skip = skips.at(-1) ?? 0;
  const ranking = useRanking(`${skip} ${search}`, (signal) =>
    call("roomMembers", { room, search, skip }, signal),
  );
  const { items = [], among = 0, more, partial } = ranking.value ?? {};
  const none = ranking.value && items.length === 0 && !partial;
  const turn = (label: string, can: boolean, to: number[]): VNode => (
    <button
      type="button"
      class="text-button"
      disabled={!can}
      onClick={() => setTurned({ search, skips: to })}
    >
      {label}
      <span class="unseen"> members</span>
    </button>
  );
  if (none && !typed && !skip) return <p class="fine">Nobody has joined this room.</p>;
  return (
    <>
      <SearchBox
        label="Find a member"
        value={typed}
        onSearch={(members) => go({ ...route.value, members }, "replace")}
      />
      <RankingNote of={ranking} noun="member" />
      {none && <p class="fine list-note">{skip ? "No more members." : "No members match."}</p>}
      {(more || skip > 0) && (
        <p class="fine list-note member-pages">
          <span>
            {items.length > 0 && `${number(skip + 1)}–${number(skip + items.length)} of ${number(among)}`}
          </span>
          {turn("Previous", skip > 0, skips.slice(0, -1))}
          {turn("Next", Boolean(more), [...skips, skip + items.length])}
        </p>
      )}
      {items.length > 0 && (
        <table class="members">
          <thead>
            <tr>
              <th>Member</th>
              <th title="Messages that it has not acknowledged as delivered" aria-sort="descending">
                Behind
              </th>
              <th>Unread</th>
            </tr>
          </thead>
          <tbody>
            {items.map(({ member, behind, unread }) => (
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
    </>
  );
}

function Count({ value }: { value: number }): VNode {
  return <td class={value === 0 ? "none" : undefined}>{number(value)}</td>;
}
