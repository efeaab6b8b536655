import type { ChatCalls } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Polled } from "../state/use-polled.js";
import { sentence } from "../text/format.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Empty } from "../ui/notice.js";
import { Details } from "./details.js";
import { History } from "./history.js";
import { toRoom } from "./links.js";

interface Props {
  name: string;
  open: Polled<ReturnType<ChatCalls["room"]> | undefined>;
}

export function RoomPanes({ name, open: { value, problem } }: Props): VNode {
  // A phone has no room for the details beside the messages.
  const [inDialog, setInDialog] = useState(false);
  const details = value && <Details key={value.room.createdMs} room={value.room} metadata={value.metadata} />;
  return (
    <>
      <section class="pane history" aria-labelledby="history-title">
        <div class="pane-head">
          <Link to={toRoom("")} class="icon-button narrow-only">
            <Icon name="back" />
            <span class="unseen">All rooms</span>
          </Link>
          <h2 id="history-title" title={name}>
            <Name>{name}</Name>
          </h2>
          {value?.room.closed && <span class="tag">closed</span>}
          <span class="fine aside">Read-only</span>
          {details && (
            <button type="button" class="button narrow-only" onClick={() => setInDialog(true)}>
              Details
            </button>
          )}
        </div>
        {value && <History key={value.room.createdMs} room={name} connected={!problem} />}
        {!value && problem && (
          <Empty icon="alert" title="This room cannot be shown">
            <p>{sentence(problem.message)}</p>
          </Empty>
        )}
      </section>
      {details &&
        (inDialog ? (
          <Dialog title="Budgets and members" onClose={() => setInDialog(false)}>
            {/* It takes the focus, which in the search would bring up a keyboard. */}
            <div tabIndex={-1}>{details}</div>
          </Dialog>
        ) : (
          <section class="pane details wide-only" aria-labelledby="details-title">
            <div class="pane-head">
              <h2 id="details-title">Budgets and members</h2>
            </div>
            <div class="pane-body" tabIndex={0}>
              {details}
            </div>
          </section>
        ))}
    </>
  );
}
