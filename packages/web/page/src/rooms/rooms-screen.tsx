import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Before, useAccess } from "../shell/access.js";
import { commandOf } from "../shell/commands.js";
import { Reconnecting, Unavailable } from "../shell/unavailable.js";
import { call } from "../state/api.js";
import { go, route } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { CodeBlock } from "../ui/code-block.js";
import { Empty } from "../ui/notice.js";
import { wholeOf } from "./links.js";
import { orderOf, RoomList } from "./room-list.js";
import { RoomPanes } from "./room-panes.js";
import { useRanking } from "./use-ranking.js";

const FIRST_COMMANDS = ["open lobby", "send lobby hello --sender me"];

export function RoomsScreen(): VNode {
  const here = route.value;
  const { room } = here;
  const request = {
    prefix: here.prefix.trim() || here.prefix,
    sort: orderOf(here.sort),
    skip: wholeOf(here.skip),
  };
  const list = useRanking(JSON.stringify(request), (signal) => call("rooms", request, signal));
  const open = usePolled(room, async (signal) => (room ? call("room", { room }, signal) : undefined));
  // A name may have spaces at its ends, so they are taken for a slip only if there is no such room.
  const unknown = open.problem?.kind === "missing" || open.problem?.kind === "refused";
  useEffect(() => {
    if (unknown && room !== room.trim()) go({ ...route.value, room: room.trim() }, "replace");
  }, [unknown, room]);

  if (!list.value && list.problem && list.problem.kind !== "refused") {
    return (
      <main class="centred">
        <Unavailable service="chat-store" problem={list.problem} />
      </main>
    );
  }
  const away = [list.problem, open.problem].find((problem) => problem?.kind === "away");
  const none =
    list.value?.items.length === 0 && !list.value.partial && !here.prefix && !request.skip && !room;
  return (
    <main class="screen">
      {none ? (
        <NoRooms />
      ) : (
        <div class="rooms" data-showing={room ? "room" : "list"}>
          <RoomList list={list} skip={request.skip} />
          {room ? (
            <RoomPanes key={room} name={room} open={open} />
          ) : (
            <div class="centred unchosen">
              <Empty icon="tray" title="Choose a room">
                <p>See its history, and how far behind each member is. Looking moves no cursor.</p>
              </Empty>
            </div>
          )}
        </div>
      )}
      <div aria-live="polite">{away && <Reconnecting service="chat-store" problem={away} />}</div>
    </main>
  );
}

function NoRooms(): VNode {
  const access = useAccess("roomAccess");
  const { value } = access;
  return (
    <div class="centred">
      <section class="welcome">
        <h2>No rooms yet</h2>
        <p>Rooms appear here as your services open them. These commands try one.</p>
        <Before service="The chat store" of={access} open />
        {value && (
          <CodeBlock code={FIRST_COMMANDS.map((words) => commandOf("chat", words, value)).join("\n")} />
        )}
      </section>
    </div>
  );
}
