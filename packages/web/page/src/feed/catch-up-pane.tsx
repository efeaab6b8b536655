import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Board } from "../state/board.js";
import { visit } from "../state/route.js";
import { Link } from "../ui/link.js";
import { Bookmark } from "./bookmark.js";
import { Absent, DetailPane, Row } from "./detail-pane.js";
import { More } from "./list-ends.js";
import { InListing } from "./listing.js";
import { Passage } from "./passage.js";
import { Unread } from "./unread.js";
import { usePassage } from "./use-passage.js";

/** Every post after an ordinal, in order of arrival, so that reading down misses none. */
export function CatchUpPane({ board, after }: { board: Board; after: number }): VNode {
  const passage = useMemo(() => new Passage(board, {}), []);
  const listing = useMemo(() => ({ bookmark: new Bookmark(visit.peek()), search: "" }), []);
  const { entries, ready } = usePassage(board, passage, listing.bookmark, () => passage.open(after + 1, 0));
  const posts = passage.posts.value;
  return (
    <DetailPane title="Catching up" head={<Unread board={board} markable />}>
      <InListing.Provider value={listing}>
        {passage.hasEarlier.value && (
          <More list={passage} label="Load earlier posts" onClick={() => passage.showEarlier()} />
        )}
        <div ref={entries}>
          {posts.map((post) => (
            <Row key={post.ordinal} board={board} post={post} linked />
          ))}
        </div>
        {!ready ? null : posts.length === 0 && passage.problem.value ? (
          <Absent board={board} what="list" passage={passage} />
        ) : passage.hasLater.value ? (
          <More list={passage} label="Load later posts" onClick={() => passage.showLater()} />
        ) : (
          <p class="older">
            <span class="fine">There are no later posts.</span>
            <Link to={{}} class="button">
              Back to the feed
            </Link>
          </p>
        )}
      </InListing.Provider>
    </DetailPane>
  );
}
