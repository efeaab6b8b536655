import type { Agent, Claim } from "@postroom/web/protocol/stream";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { nameOf } from "../state/names.js";
import { route } from "../state/route.js";
import { duration, excerpt, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Activity } from "./activity.js";

/** In the order in which they call for a look. */
const GROUPS = {
  blocked: "Blocked",
  died: "Died",
  silent: "Silent",
  working: "Working",
  idle: "Idle",
  done: "Done",
  left: "Left",
};
const ROWS_STEP = 60;
const CLAIMS_SHOWN = 3;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function standingOf({ died, silent, state }: Agent): string {
  if (died) return "died";
  return silent ? "silent" : state in GROUPS ? state : "idle";
}

export function Agents({ board }: { board: Board }): VNode {
  const agents = board.agents.value.toSorted(
    (a, b) => byName(a.persona, b.persona) || byName(a.paneId, b.paneId),
  );
  return (
    <section class="pane agents" aria-labelledby="agents-title">
      <div class="pane-head">
        <h2 id="agents-title">Agents</h2>
        <span class="count">{number(agents.length)}</span>
      </div>
      <div class="pane-body">
        <Activity board={board} />
        {Object.entries(GROUPS).map(([standing, title]) => (
          <Group
            key={standing}
            title={title}
            agents={agents.filter((agent) => standingOf(agent) === standing)}
            board={board}
          />
        ))}
        {board.fleet.value?.cut && <p class="fine">There are more agents or claims than this page lists.</p>}
      </div>
    </section>
  );
}

function Group(props: { board: Board; title: string; agents: readonly Agent[] }): VNode | null {
  const { board, title, agents } = props;
  const [size, setSize] = useState(ROWS_STEP);
  if (agents.length === 0) return null;
  return (
    <>
      <h3 class="group">
        {title} <span>{number(agents.length)}</span>
      </h3>
      <ul>
        {agents.slice(0, size).map((agent) => (
          <li key={agent.paneId}>
            <Row board={board} agent={agent} />
          </li>
        ))}
      </ul>
      {agents.length > size && (
        <button type="button" class="text-button" onClick={() => setSize(size + ROWS_STEP)}>
          Show more of {number(agents.length - size)}
        </button>
      )}
    </>
  );
}

function Row({ board, agent }: { board: Board; agent: Agent }): VNode {
  const { paneId, note, lastSeenMs } = agent;
  const quietMs = nowMs.value - lastSeenMs;
  return (
    <Link
      to={{ agent: paneId }}
      class="agent"
      current={route.value.agent === paneId}
      title={visibleName(paneId)}
    >
      <span class={`dot ${standingOf(agent)}`} />
      <Name>{nameOf(paneId)}</Name>
      <span class="seen" title="Since it was last seen">
        {quietMs < 60_000 ? "now" : duration(quietMs)}
      </span>
      {note && (
        <span class="note">
          <Name>{excerpt(note)}</Name>
        </span>
      )}
      <Claims board={board} paneId={paneId} max={CLAIMS_SHOWN} />
    </Link>
  );
}

export function Claims({ board, paneId, max }: { board: Board; paneId: string; max: number }): VNode | null {
  const claims = board.fleet.value?.claims.filter((claim) => claim.paneId === paneId) ?? [];
  if (claims.length === 0) return null;
  return (
    <span class="claims">
      {claims.slice(0, max).map((claim) => (
        <span key={`${claim.project} ${claim.taskId} ${claim.name}`} class="claim" title={termsOf(claim)}>
          <Icon name="lock" />
          <Name>{claim.name}</Name>
        </span>
      ))}
      {claims.length > max && <span class="claim">+{number(claims.length - max)}</span>}
    </span>
  );
}

function termsOf({ project, taskId, lasting, expiresMs }: Claim): string {
  const length = lasting ? "as long as its holder is seen" : `another ${duration(expiresMs - nowMs.value)}`;
  const scope = `${project && ` in ${visibleName(project)}`}${taskId && ` with task ${visibleName(taskId)},`}`;
  return `Claimed${scope} for ${length}`;
}
