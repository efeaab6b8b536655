import type { RefObject } from "preact";
import { useRef, useState } from "preact/hooks";
import { useEvents } from "../ui/use-events.js";

/** A person who has pointed or pressed a key in a list within this time may be about to choose from it. */
const AIMING_MS = 3000;

/**
 * `latest`, except that the last one stays while someone aims at the list, and while there is none. The first answer
 * to a new `question` is what they asked for, so it never waits.
 */
export function useStill<T>(
  list: RefObject<HTMLElement | null>,
  question: string,
  latest: T | undefined,
): T | undefined {
  const [aiming, setAiming] = useState(false);
  const shown = useRef({ question, value: latest });
  const timer = useRef(0);
  useEvents(["pointermove", "pointerdown", "keydown"], ({ target }) => {
    setAiming(list.current?.contains(target as Node) === true);
    clearTimeout(timer.current);
    timer.current = setTimeout(setAiming, AIMING_MS, false);
  });
  if (latest && !(aiming && shown.current.value && shown.current.question === question)) {
    shown.current = { question, value: latest };
  }
  return shown.current.value;
}
