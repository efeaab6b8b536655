import type { Page } from "@postroom/web/protocol/common";
import type { Room } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { Unavailable } from "../shell/unavailable.js";
import { call } from "../state/api.js";
import { go, route } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { bytes, counted, sentence } from "../text/format.js";
import { CodeBlock } from "../ui/code-block.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Banner, Empty } from "../ui/notice.js";
import { SearchBox } from "../ui/search-box.js";
import { fullnessOf, Meter, percent } from "./meter.js";
import { RoomPanes } from "./room-panes.js";

export function RoomsScreen(): VNode {
  const { prefix, room, before } = route.value;
  const skip = Number(route.value.skip) || 0;
  const { value, problem } = usePolled(`${skip} ${prefix}`, (signal) =>
    call("rooms", { prefix, skip }, signal),
  );
  if (!value) {
    return <main class="centred">{problem && <Unavailable service="chat-store" problem={problem} />}</main>;
  }
  const none = value.items.length === 0 && !prefix && !skip && !room;
  return (
    <main class="screen">
      {none ? (
        <div class="centred">
          <Empty icon="tray" title="No rooms yet">
            <p>Rooms appear here as your services open them. To try one:</p>
            <CodeBlock
              code={"npx postroom chat open lobby\nnpx postroom chat send lobby hello --sender me"}
            />
          </Empty>
        </div>
      ) : (
        <div class="rooms" data-showing={room ? "room" : "list"}>
          <RoomList rooms={value} skip={skip} />
          {room ? (
            <RoomPanes key={`${before} ${room}`} name={room} beforeSeq={Number(before) || 0} />
          ) : (
            <div class="centred unchosen">
              <Empty icon="tray" title="Choose a room">
                <p>See its history, and how far behind each member is. Looking moves no cursor.</p>
              </Empty>
            </div>
          )}
        </div>
      )}
      <div aria-live="polite">
        {problem && (
          <Banner title="Disconnected.">What you see may be out of date. {sentence(problem.message)}</Banner>
        )}
      </div>
    </main>
  );
}

function RoomList({ rooms, skip }: { rooms: Page<Room>; skip: number }): VNode {
  const here = route.value;
  return (
    <section class="pane room-list" aria-labelledby="rooms-title">
      <div class="pane-head">
        <h2 id="rooms-title">Rooms</h2>
        <div class="filters">
          <SearchBox
            label="Name starts with"
            value={here.prefix}
            onSearch={(prefix) =>
              go({ ...route.value, prefix, skip: "" }, route.value.prefix ? "replace" : "push")
            }
          />
        </div>
      </div>
      <div class="pane-body" key={skip}>
        <ul>
          {rooms.items.map((room) => (
            <li key={room.name}>
              <Link
                to={{ ...here, room: room.name, before: "" }}
                class="room"
                current={room.name === here.room}
              >
                <span class="room-name">
                  <Name>{room.name}</Name>
                  {room.closed && <span class="tag">closed</span>}
                </span>
                <span class="fine">{percent(fullnessOf(room))} full</span>
                <span class="fine">
                  {counted(room.messages.used, "message")} · {bytes(room.bytes.used)}
                </span>
                <Meter share={fullnessOf(room)} />
              </Link>
            </li>
          ))}
        </ul>
        {rooms.items.length === 0 && <Empty icon="search" title="No rooms match" />}
        <div class="older">
          {skip > 0 && (
            <Link to={{ ...here, skip: "" }} class="button">
              First rooms
            </Link>
          )}
          {rooms.more && (
            <Link to={{ ...here, skip: String(skip + rooms.items.length) }} class="button">
              More rooms
            </Link>
          )}
        </div>
      </div>
    </section>
  );
}
