import type { RefObject, VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { AgentSummary } from "../agents/agent-summary.js";
import { WhileAway } from "../digest/while-away.js";
import { Composer } from "../drafts/composer.js";
import type { Board } from "../state/board.js";
import { nameOf } from "../state/names.js";
import { isPerson } from "../state/person.js";
import { hrefOf, route, visit } from "../state/route.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Empty } from "../ui/notice.js";
import { useReading } from "../ui/reading.js";
import { Accounting } from "./accounting.js";
import { Bookmark } from "./bookmark.js";
import { EntryView } from "./entry.js";
import { Feed } from "./feed.js";
import { Filters } from "./filters.js";
import { HeldBack, More } from "./list-ends.js";
import { InListing } from "./listing.js";
import { Unread } from "./unread.js";
import { useLiveFeed } from "./use-live-feed.js";
import { usePosition } from "./use-position.js";

export function FeedPane({ board }: { board: Board }): VNode {
  const { agent, kind, q } = route.value;
  // The whole feed is one place, by whatever way a reader comes back to it.
  const here = agent || kind || q ? visit.value : hrefOf(route.value);
  const { feed, listing } = useMemo(() => {
    const bookmark = new Bookmark(here);
    const filter = { withPaneId: agent, kind, search: q.trim() };
    return { feed: new Feed(board, filter, bookmark.position?.held), listing: { bookmark, search: q } };
  }, [here]);
  useEffect(() => () => feed.stopLoading(), [feed]);
  const { bookmark } = listing;
  const entries = useRef<HTMLDivElement>(null);
  const isReading = useReading(entries);
  const mustHold = (): boolean => bookmark.paused.peek() || isReading();
  const holding = useLiveFeed(board, feed, mustHold);

  const showNewest = (): void => {
    feed.reset();
    entries.current?.previousElementSibling?.scrollIntoView({ block: "nearest" });
  };
  const paused = bookmark.paused.value;
  const persona = board.agentOf.peek().get(agent)?.persona;
  const toAgent = agent !== "" && !isPerson(agent);
  return (
    <section class="pane feed" aria-labelledby="feed-title">
      <div class="pane-head">
        <h2 id="feed-title">{agent ? "Timeline" : "Feed"}</h2>
        <Unread board={board} />
        <Filters board={board} />
        <IconButton
          icon={paused ? "play" : "pause"}
          label={paused ? "Resume the feed" : "Pause the feed"}
          onClick={() => bookmark.pause(!paused)}
        />
        {holding && <HeldBack feed={feed} onClick={showNewest} />}
      </div>
      <div class="pane-body">
        <div class="feed-top">
          {agent ? (
            <AgentSummary board={board} paneId={agent} />
          ) : (
            feed.threaded && <WhileAway board={board} />
          )}
        </div>
        <InListing.Provider key={here} value={listing}>
          <Entries board={board} feed={feed} bookmark={bookmark} element={entries} mustHold={mustHold} />
        </InListing.Provider>
        {feed.hasOlder.value && (
          <More list={feed} label="Load older posts" onClick={() => feed.showOlder()} />
        )}
        <Accounting board={board} feed={feed} />
      </div>
      {board.mayWrite.value && (
        <div class="dock">
          <Composer
            key={agent}
            session={board.session}
            place={`feed ${agent}`}
            label={toAgent ? `Message ${visibleName(nameOf(agent))}` : "Post to the board"}
            to={toAgent ? { toPaneId: agent, toPersona: persona } : {}}
            onSent={showNewest}
          />
        </div>
      )}
    </section>
  );
}

interface EntriesProps {
  board: Board;
  feed: Feed;
  bookmark: Bookmark;
  element: RefObject<HTMLDivElement | null>;
  mustHold(): boolean;
}

function Entries({ board, feed, bookmark, element, mustHold }: EntriesProps): VNode {
  const entries = feed.entries.value;
  useEffect(() => {
    if (feed.ready.value) void feed.findRoots();
  }, [entries, feed.roots.known.value]);
  usePosition(element, {
    bookmark,
    seen: board.seen,
    ready: feed.ready.value,
    head: () => (mustHold() ? board.head : feed.head),
    held: () => (mustHold() ? feed.held : undefined),
  });

  const firstNew = board.seen.firstNew.value;
  const lineAt = feed.threaded ? entries.findIndex(({ latest }) => latest.ordinal < firstNew) : 0;
  const rows = entries.map((entry) => <EntryView key={entry.key} board={board} feed={feed} entry={entry} />);
  const line = (
    <p key="line" class="since">
      <span>↑ New since you last looked</span>
    </p>
  );
  return (
    <div class="entries" ref={element}>
      {lineAt > 0 ? rows.toSpliced(lineAt, 0, line) : rows}
      {entries.length === 0 && !feed.hasOlder.value && <NoEntries filtered={!feed.threaded} />}
    </div>
  );
}

function NoEntries({ filtered }: { filtered: boolean }): VNode {
  return filtered ? (
    <Empty icon="search" title="No posts match">
      <Link to={{}} class="button">
        Clear the filters
      </Link>
    </Empty>
  ) : (
    <Empty icon="tray" title="No posts yet" />
  );
}
