import type { Room, RoomOrder } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { go, route } from "../state/route.js";
import { bytes, counted, number } from "../text/format.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Empty } from "../ui/notice.js";
import { SearchBox } from "../ui/search-box.js";
import { Time } from "../ui/time.js";
import { toRoom } from "./links.js";
import { Meter, percent } from "./meter.js";
import { type PolledRanking, RankingNote } from "./use-ranking.js";

const ORDERS: Readonly<Record<RoomOrder, string>> = {
  name: "By name",
  activity: "Latest activity",
  bytes: "Most bytes",
  messages: "Most messages",
  fullness: "Fullest",
};

export function orderOf(part: string): RoomOrder {
  return Object.hasOwn(ORDERS, part) ? (part as RoomOrder) : "name";
}

export function RoomList({ list, skip }: { list: PolledRanking<Room>; skip: number }): VNode {
  const here = route.value;
  const sort = orderOf(here.sort);
  const rooms = list.value;
  const rows = useRef<HTMLUListElement>(null);
  const lastOpened = useRef("");
  useLayoutEffect(() => {
    if (here.room) lastOpened.current = here.room;
  }, [here.room]);
  // After a reload, or on the way back from a room on a phone, the list is where the reader left it.
  useLayoutEffect(() => {
    const at = rooms?.items.findIndex(({ name }) => name === lastOpened.current) ?? -1;
    rows.current?.children[at]?.scrollIntoView({ block: "nearest" });
  }, [here.room, rooms === undefined]);
  const turn = (change: Partial<typeof here>, how?: "replace"): void => {
    lastOpened.current = "";
    go({ ...route.value, skip: "", ...change }, how);
  };
  return (
    <section class="pane room-list" aria-labelledby="rooms-title">
      <div class="pane-head">
        <h2 id="rooms-title">Rooms</h2>
        {rooms?.among !== undefined && !rooms.partial && <span class="count">{number(rooms.among)}</span>}
        <select
          aria-label="Sort rooms"
          value={sort}
          onChange={(event) => turn({ sort: event.currentTarget.value })}
        >
          {Object.entries(ORDERS).map(([order, label]) => (
            <option key={order} value={order}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <div class="room-bar">
        <SearchBox
          label="Name starts with"
          value={here.prefix}
          onSearch={(prefix) => turn({ prefix }, route.value.prefix ? "replace" : undefined)}
        />
      </div>
      <div class="pane-body">
        <RankingNote of={list} noun="room" />
        <ul ref={rows}>
          {rooms?.items.map((room) => (
            <li key={room.name}>
              <Link to={toRoom(room.name)} class="room" current={room.name === here.room}>
                <Summary room={room} dated={sort === "activity"} />
              </Link>
            </li>
          ))}
        </ul>
        {rooms?.items.length === 0 && !rooms.partial && (
          <Empty icon="search" title={skip > 0 ? "No more rooms" : "No rooms match"} />
        )}
        <div class="older">
          {skip > 0 && (
            <Link to={{ ...here, skip: "" }} class="button">
              First rooms
            </Link>
          )}
          {rooms?.more && (
            <Link to={{ ...here, skip: String(skip + rooms.items.length) }} class="button">
              More rooms
            </Link>
          )}
        </div>
      </div>
    </section>
  );
}

function Summary({ room, dated }: { room: Room; dated: boolean }): VNode {
  return (
    <>
      <span class="room-name">
        <Name>{room.name}</Name>
        {room.closed && <span class="tag">closed</span>}
      </span>
      <span class="fine">{percent(room.fullness)} full</span>
      <span class="fine">
        {counted(room.messages.used, "message")} ·{" "}
        {dated && room.lastMessageMs > 0 ? <Time ms={room.lastMessageMs} /> : bytes(room.bytes.used)}
      </span>
      <Meter share={room.fullness} />
    </>
  );
}
