import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { AgentSummary } from "../agents/agent-summary.js";
import { WhileAway } from "../digest/while-away.js";
import { Composer } from "../drafts/composer.js";
import type { Board } from "../state/board.js";
import { isPerson } from "../state/person.js";
import { route } from "../state/route.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Empty } from "../ui/notice.js";
import { scrollerOf, useReading } from "../ui/reading.js";
import { EntryView } from "./entry.js";
import { Feed } from "./feed.js";
import { Accounting, Newest, Older } from "./feed-ends.js";
import { Filters } from "./filters.js";
import { useLiveFeed } from "./use-live-feed.js";

/** The feed that was last on show, so that Back from a thread returns to the same place in it. */
let last: { board: Board; filter: string; feed: Feed; scrollTop: number } | undefined;

function placeInFeed(board: Board): NonNullable<typeof last> {
  const { agent, kind, q } = route.value;
  const filter = JSON.stringify([agent, kind, q]);
  if (last?.board !== board || last.filter !== filter) {
    last?.feed.stopLoading();
    last = { board, filter, feed: new Feed(board, { paneId: agent, kind, text: q.trim() }), scrollTop: 0 };
  }
  return last;
}

export function FeedPane({ board }: { board: Board }): VNode {
  const place = placeInFeed(board);
  const { feed } = place;
  const list = useRef<HTMLDivElement>(null);
  const [paused, setPaused] = useState(false);
  const isReading = useReading(list);
  const holding = useLiveFeed(board, feed, () => paused || isReading());
  useLayoutEffect(() => {
    const scroller = scrollerOf(list.current);
    scroller?.scrollTo(0, place.scrollTop);
    const note = (): void => {
      place.scrollTop = scroller?.scrollTop ?? 0;
    };
    scroller?.addEventListener("scroll", note);
    return () => scroller?.removeEventListener("scroll", note);
  }, [place]);
  useVisit(board, feed);

  const showNewest = (): void => {
    feed.reset();
    list.current?.parentElement?.firstElementChild?.scrollIntoView({ block: "nearest" });
  };
  const { agent } = route.value;
  const persona = board.agentOf.value.get(agent)?.persona;
  const toAgent = agent !== "" && !isPerson(agent);
  return (
    <section class="pane feed" aria-labelledby="feed-title">
      <div class="pane-head">
        <h2 id="feed-title">{agent ? "Timeline" : "Feed"}</h2>
        <Filters board={board} />
        <IconButton
          icon={paused ? "play" : "pause"}
          label={paused ? "Resume the feed" : "Pause the feed"}
          onClick={() => setPaused(!paused)}
        />
        {holding && <Newest feed={feed} icon="up" onClick={showNewest} />}
      </div>
      <div class="pane-body">
        <div class="feed-top">
          {agent ? (
            <AgentSummary board={board} paneId={agent} />
          ) : (
            feed.threaded && <WhileAway board={board} />
          )}
        </div>
        <div class="entries" ref={list}>
          <Entries board={board} feed={feed} />
        </div>
        <Older feed={feed} label="Load older posts" />
        <Accounting board={board} feed={feed} />
      </div>
      <div class="dock">
        <Composer
          key={agent}
          session={board.session}
          place={`feed ${agent}`}
          label={toAgent ? `Message ${visibleName(persona || agent)}` : "Post to the board"}
          to={toAgent ? { toPaneId: agent, toPersona: persona } : {}}
          onSent={showNewest}
        />
      </div>
    </section>
  );
}

function Entries({ board, feed }: { board: Board; feed: Feed }): VNode | null {
  const entries = feed.entries.value;
  const knownRoots = feed.roots.known.value;
  useEffect(() => {
    feed.findRoots();
  }, [entries, knownRoots]);

  if (entries.length === 0) {
    if (feed.hasOlder.value) return null;
    return feed.threaded ? (
      <Empty icon="tray" title="No posts yet" />
    ) : (
      <Empty icon="search" title="No posts match">
        <Link to={{}} class="button">
          Clear the filters
        </Link>
      </Empty>
    );
  }
  const lastSeen = board.visit.lastSeen.value;
  const firstSeen = entries.findIndex(({ latest }) => latest.ordinal <= lastSeen);
  // If every thread has moved since, the line belongs under them all.
  const lineAt = firstSeen < 0 && lastSeen > 0 && !feed.hasOlder.value ? entries.length : firstSeen;
  const rows = entries.map((entry) => <EntryView key={entry.key} board={board} feed={feed} entry={entry} />);
  const line = (
    <p key="line" class="since">
      <span>↑ New since you were last here</span>
    </p>
  );
  return <>{lineAt > 0 ? rows.toSpliced(lineAt, 0, line) : rows}</>;
}

/** Notes how far the person has seen, while the tab is in view and the feed has no filter. */
function useVisit({ visit }: Board, feed: Feed): void {
  const { head } = feed;
  useEffect(() => {
    const note = (): void => {
      if (document.hidden) visit.leave();
      else if (feed.threaded) visit.see(feed.head);
    };
    note();
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, [feed, head]);
}
