import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { go, route } from "../state/route.js";
import { counted, duration } from "../text/format.js";
import { visible } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Avatar, Name } from "../ui/name.js";
import { Claims, standingOf } from "./agents.js";

const CLAIMS_SHOWN = 50;

/** Heads an agent's timeline. */
export function AgentSummary({ board, paneId }: { board: Board; paneId: string }): VNode {
  const agent = board.agentOf.value.get(paneId);
  const name = agent?.persona || paneId;
  return (
    <div class="summary">
      <Avatar id={paneId} name={name} />
      <h3>
        <Name>{name}</Name>
        {name !== paneId && (
          <code>
            <Name>{paneId}</Name>
          </code>
        )}
      </h3>
      <IconButton icon="close" label="Show every agent" onClick={() => go({ ...route.value, agent: "" })} />
      {agent && (
        <p class="standing">
          <span class={`dot ${standingOf(agent)}`} />
          {[
            standingOf(agent),
            `seen ${duration(nowMs.value - agent.lastSeenMs)} ago`,
            agent.unread > 0 ? `${counted(agent.unread, "post")} in its inbox` : "inbox empty",
          ].join(" · ")}
        </p>
      )}
      {agent?.note && <p dir="auto">{visible(agent.note)}</p>}
      <Claims board={board} paneId={paneId} max={CLAIMS_SHOWN} />
    </div>
  );
}
