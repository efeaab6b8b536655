import type { Agent, Claim } from "@postroom/web/protocol/stream";
import type { HeldTask } from "@postroom/web/protocol/tasks";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { nowMs } from "../state/clock.js";
import { route } from "../state/route.js";
import { duration, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { Excerpt, PaneName } from "../ui/name.js";
import { Claims, heldWords, shownClaims } from "./holdings.js";
import { standingOf } from "./roster.js";

const CLAIMS_SHOWN = 3;

interface Props {
  agent: Agent;
  claims: readonly Claim[] | undefined;
  tasks: readonly HeldTask[] | undefined;
}

/** Each frame brings every agent anew, so a row is drawn again only if what it says has changed. */
export function AgentRow({ agent, claims = [], tasks = [] }: Props): VNode {
  const { paneId, persona, note } = agent;
  const quietMs = nowMs.value - agent.lastSeenMs;
  const seen = quietMs < 60_000 ? "now" : duration(quietMs);
  const standing = standingOf(agent);
  const current = route.value.agent === paneId;
  const held = shownClaims(claims, CLAIMS_SHOWN, nowMs.value);
  const task = tasks[0] && heldWords(tasks[0]);
  return useMemo(
    () => (
      <li>
        <Link to={{ agent: paneId }} class="agent" current={current} title={visibleName(paneId)}>
          <span class={`dot ${standing}`} />
          <PaneName paneId={paneId} persona={persona} />
          <span class="seen" title="Since it was last seen">
            {seen}
          </span>
          {task && (
            <span class="held">
              <Excerpt text={task} />
              {tasks.length > 1 && <span>+{number(tasks.length - 1)}</span>}
            </span>
          )}
          {note && (
            <span class="note">
              <Excerpt text={note} />
            </span>
          )}
          <Claims {...held} />
        </Link>
      </li>
    ),
    [paneId, persona, note, seen, standing, current, task, tasks.length, JSON.stringify(held)],
  );
}
