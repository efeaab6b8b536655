import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { go, route } from "../state/route.js";
import { counted, duration } from "../text/format.js";
import { visible, visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Avatar, Name } from "../ui/name.js";
import { SearchBox } from "../ui/search-box.js";
import { Claims, standingOf } from "./agents.js";

const KINDS_MAX = 40;
const CLAIMS_SHOWN = 50;

export function Filters({ board }: { board: Board }): VNode {
  const { kind, q } = route.value;
  // As one string, so that posts of known kinds cause no drawing.
  const seen = useComputed(() => {
    const kinds = new Set(board.posts.value.map((post) => post.kind));
    return JSON.stringify([...kinds].slice(0, KINDS_MAX).sort());
  }).value;
  const kinds = [...new Set<string>([...JSON.parse(seen), kind])].filter(Boolean);
  return (
    <div class="filters">
      <SearchBox
        label="Search posts"
        value={q}
        // Typing on makes no more steps for Back than starting to type did.
        onSearch={(text) => go({ ...route.value, q: text }, route.value.q && text ? "replace" : "push")}
      />
      <select
        aria-label="Kind"
        value={kind}
        onChange={(event) => go({ ...route.value, kind: event.currentTarget.value })}
      >
        <option value="">All kinds</option>
        {kinds.map((name) => (
          <option key={name} value={name}>
            {visibleName(name)}
          </option>
        ))}
      </select>
    </div>
  );
}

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
