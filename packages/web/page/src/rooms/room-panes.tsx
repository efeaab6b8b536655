import type { VNode } from "preact";
import { call } from "../state/api.js";
import { route } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { sentence } from "../text/format.js";
import { visible } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Empty } from "../ui/notice.js";
import { Details } from "./details.js";
import { History } from "./history.js";

export function RoomPanes({ name, beforeSeq }: { name: string; beforeSeq: number }): VNode {
  const { value, problem } = usePolled("", (signal) => call("room", { room: name, beforeSeq }, signal));
  return (
    <>
      <section class="pane history" aria-labelledby="history-title">
        <div class="pane-head">
          <Link to={{ ...route.value, room: "", before: "" }} class="icon-button narrow-only">
            <Icon name="back" />
            <span class="unseen">All rooms</span>
          </Link>
          <h2 id="history-title">
            <Name>{name}</Name>
          </h2>
          {value?.room.closed && <span class="tag">closed</span>}
          <span class="fine aside">Read-only, newest first</span>
        </div>
        {value && <History room={value.room} messages={value.messages} atEnd={beforeSeq === 0} />}
        {!value && problem && (
          <Empty icon="alert" title="This room cannot be shown">
            <p>{sentence(visible(problem.message))}</p>
          </Empty>
        )}
      </section>
      {value && <Details room={value.room} metadata={value.metadata} members={value.members} />}
    </>
  );
}
