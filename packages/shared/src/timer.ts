/** The longest delay that a Node timer holds, almost 25 days. It fires a longer one at once. */
export const TIMER_MS_MAX = 2 ** 31 - 1;

/** Calls `action` after a delay of any length. Gives the function that calls it off. */
export function startTimer(delayMs: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (leftMs: number): void => {
    timer =
      leftMs > TIMER_MS_MAX
        ? setTimeout(wait, TIMER_MS_MAX, leftMs - TIMER_MS_MAX)
        : setTimeout(action, leftMs);
  };
  wait(delayMs);
  return () => clearTimeout(timer);
}
