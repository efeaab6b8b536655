import type { RefObject } from "preact";
import { useRef } from "preact/hooks";
import { useEvents } from "./use-events.js";

/** A pointer that has moved over a list within this time is taken to follow a reader's eye. */
const POINTER_MS = 6000;
const SCROLL_SLACK_PX = 8;

/** The element that scrolls this one, which depends on the width of the screen. */
export function scrollerOf(element: Element | null): Element | undefined {
  for (let parent = element?.parentElement; parent; parent = parent.parentElement) {
    if (getComputedStyle(parent).overflowY === "auto") return parent;
  }
  return undefined;
}

/** Gives a test of whether someone is reading a list that grows at its top, so that it must stand still. */
export function useReading(list: RefObject<HTMLElement | null>): () => boolean {
  const pointedMs = useRef(-Infinity);
  useEvents(["pointermove"], ({ target }) => {
    pointedMs.current = list.current?.contains(target as Node) ? performance.now() : -Infinity;
  });

  return () => {
    const element = list.current;
    const scroller = scrollerOf(element);
    if (!element?.firstElementChild || !scroller) return false;
    const selection = getSelection();
    const topShown =
      scroller.getBoundingClientRect().top + Number.parseFloat(getComputedStyle(element).scrollMarginTop);
    return (
      (scroller.scrollTop > 0 && element.getBoundingClientRect().top < topShown - SCROLL_SLACK_PX) ||
      performance.now() - pointedMs.current < POINTER_MS ||
      element.querySelector(":focus-visible, [aria-expanded=true]") !== null ||
      (selection?.isCollapsed === false && element.contains(selection.anchorNode))
    );
  };
}
