import { useEffect, useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import type { Feed } from "./feed.js";

/** How soon a feed moves on once its reader has let go. */
const RECHECK_MS = 250;
/** After it has moved, a feed rests so long for each post beyond the first, so that a busy one can still be read. */
const [REST_MS_A_POST, REST_MS_MAX] = [100, 1000];

/** Lets new posts into a feed whenever `mustHold` allows. Gives whether some are being held back. */
export function useLiveFeed(board: Board, feed: Feed, mustHold: () => boolean): boolean {
  const [holding, setHolding] = useState(false);
  const restsUntilMs = useRef(0);
  const step = useRef(() => {});
  step.current = () => {
    const hold = !feed.ready.peek() || feed.leftNewest.peek() || document.hidden || mustHold();
    setHolding(hold);
    if (hold || performance.now() < restsUntilMs.current) return;
    const restMs = Math.min((feed.waiting.peek().length - 1) * REST_MS_A_POST, REST_MS_MAX);
    restsUntilMs.current = performance.now() + restMs;
    feed.catchUp();
  };
  useEffect(() => {
    const run = (): void => step.current();
    const unsubscribe = board.posts.subscribe(run);
    const timer = setInterval(run, RECHECK_MS);
    return () => {
      unsubscribe();
      clearInterval(timer);
    };
  }, [feed]);
  return holding;
}
