import { useLayoutEffect, useRef } from "preact/hooks";

/** Hears these events, wherever in the window they happen, for as long as the component is drawn. */
export function useEvents(types: readonly string[], listener: (event: Event) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const stop = new AbortController();
    const options = { capture: true, passive: true, signal: stop.signal };
    for (const type of types) addEventListener(type, (event) => latest.current(event), options);
    return () => stop.abort();
  }, []);
}
