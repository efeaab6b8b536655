import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { scrollerOf } from "../ui/reading.js";
import type { Bookmark } from "./bookmark.js";
import type { Passage } from "./passage.js";
import { usePosition } from "./use-position.js";

interface Shown {
  /** For the element that holds the entries. */
  readonly entries: RefObject<HTMLDivElement | null>;
  /** The first reading has ended, well or badly. */
  readonly ready: boolean;
  showNewest(): Promise<void>;
}

/**
 * Keeps a passage live and its reader's position in it. `open` reads it for a first visit, and `alongside` reads
 * whatever else stands above the entries.
 */
export function usePassage(
  board: Board,
  passage: Passage,
  bookmark: Bookmark,
  open: () => Promise<void>,
  alongside?: () => Promise<void>,
): Shown {
  const entries = useRef<HTMLDivElement>(null);
  const [ready, setReady] = useState(false);
  // Each stream may bring another history, so it is read again where the reader is.
  useLayoutEffect(() => {
    const held = bookmark.position?.held;
    void (held ? passage.open(held.ordinal, 0, held.size) : open())
      .then(alongside)
      .then(() => setReady(true));
    return () => passage.stopLoading();
  }, [board.starts.value]);
  useEffect(() => board.posts.subscribe(() => passage.catchUp()), [passage.loading.value]);

  const posts = passage.posts.value;
  usePosition(entries, {
    bookmark,
    seen: board.seen,
    ready: ready && (posts.length > 0 || !passage.problem.value),
    oldestFirst: true,
    head: () => board.head,
    held: () => posts[0] && { ordinal: posts[0].ordinal, size: posts.length },
  });

  const showNewest = async (): Promise<void> => {
    if (passage.hasLater.value) await passage.showNewest();
    requestAnimationFrame(() => scrollerOf(entries.current)?.scrollTo(0, Number.MAX_SAFE_INTEGER));
  };
  return { entries, ready, showNewest };
}
