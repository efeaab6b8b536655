import { useEffect, useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import type { Feed } from "./feed.js";

/** How soon a feed moves on once its reader has let go. */
const RECHECK_MS = 400;

/** Lets new posts into a feed whenever `mustHold` allows. Gives whether some are being held back. */
export function useLiveFeed(board: Board, feed: Feed, mustHold: () => boolean): boolean {
  const [holding, setHolding] = useState(false);
  const step = useRef(() => {});
  step.current = () => {
    const hold = !feed.ready.peek() || feed.leftNewest.peek() || document.hidden || mustHold();
    if (!hold) feed.catchUp();
    setHolding(hold);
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
