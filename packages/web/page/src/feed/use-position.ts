import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Seen } from "../state/seen.js";
import { scrollerOf } from "../ui/reading.js";
import type { Bookmark, Position } from "./bookmark.js";

/** Besides each scroll, click and redraw, the screen is looked at this often, since windows are shown and resized. */
const LOOK_MS = 500;
/** So much of a post's text must show for it to count as seen. */
const SEEN_PX = 12;
/** What shows of the list above the post that a link led to. */
const LEAD_PX = 72;

interface List {
  readonly bookmark: Bookmark;
  readonly seen: Seen;
  /** The list has all that it was opened with, so a position can be found in it. */
  readonly ready: boolean;
  /** Entries that are added above are earlier ones, so a reader at the top stays with those below. */
  readonly oldestFirst?: boolean;
  /** Unread posts are counted up to this ordinal. */
  head(): number;
  held(): Position["held"];
}

/**
 * Returns a reader to their position in a list, or else starts them at its top or on its `.landed` post. From then on
 * it keeps their position through redraws, and notes which posts have been on screen.
 */
export function usePosition(entries: RefObject<HTMLElement | null>, list: List): void {
  const { bookmark, ready } = list;
  const look = useRef(() => {});
  look.current = () => {
    const frame = frameOf(entries.current);
    if (!frame || !ready) return;
    const { scroller, pane, element } = frame;
    const { scrollTop } = scroller;
    const held = list.held();
    const first =
      held && (scrollTop > 0 || list.oldestFirst) ? within(frame, element.children)[0] : undefined;
    const anchor = first && { key: first.dataset.entry ?? "", top: topOf(first, scroller) };
    bookmark.move({ scrollTop, held, anchor });
    if (document.hidden) return;
    const texts = within(frame, pane.querySelectorAll(".post-body"));
    list.seen.look(
      texts.map((text) => Number(text.parentElement?.dataset.ordinal)),
      list.head(),
    );
  };

  useLayoutEffect(() => {
    const frame = frameOf(entries.current);
    if (frame && ready) {
      frame.scroller.scrollTop = bookmark.position?.scrollTop ?? 0;
      if (bookmark.position) toAnchor(frame, bookmark.position);
      else toLanded(frame);
    }
    const onChange = (): void => look.current();
    const onClick = (): number => requestAnimationFrame(onChange);
    const timer = setInterval(onChange, LOOK_MS);
    addEventListener("scroll", onChange, true);
    // Not in the capture phase: a click that leads to another list must find this listener gone.
    addEventListener("click", onClick);
    return () => {
      clearInterval(timer);
      removeEventListener("scroll", onChange, true);
      removeEventListener("click", onClick);
    };
  }, [bookmark, ready]);

  useLayoutEffect(() => {
    const frame = frameOf(entries.current);
    const { position } = bookmark;
    // Not every browser holds the screen still when entries come or go above it.
    if (ready && position?.anchor && frame?.scroller.scrollTop === position.scrollTop)
      toAnchor(frame, position);
    look.current();
  });
}

interface Frame {
  readonly element: HTMLElement;
  readonly pane: Element;
  readonly scroller: Element;
}

function frameOf(element: HTMLElement | null): Frame | undefined {
  const [pane, scroller] = [element?.closest(".pane"), scrollerOf(element)];
  return element && pane && scroller ? { element, pane, scroller } : undefined;
}

function toLanded(frame: Frame): void {
  const { scroller, pane } = frame;
  const post = pane.querySelector(".landed");
  if (!post) return;
  scroller.scrollTop += post.getBoundingClientRect().top - bandOf(frame).top - LEAD_PX;
  post.closest<HTMLElement>("[data-entry]")?.focus({ preventScroll: true });
  const match = post.querySelector(".post-body mark");
  if (match && within(frame, [match]).length === 0) match.scrollIntoView({ block: "center" });
}

function toAnchor({ element, scroller }: Frame, { anchor }: Position): void {
  const entry =
    anchor && [...element.children].find((child) => child.getAttribute("data-entry") === anchor.key);
  const driftPx = entry ? topOf(entry, scroller) - anchor.top : 0;
  if (driftPx !== 0) scroller.scrollTop += driftPx;
}

function topOf(element: Element, scroller: Element): number {
  return Math.round(element.getBoundingClientRect().top - scroller.getBoundingClientRect().top);
}

/** The part of the screen that shows the list. On a phone, the pane's head and its dock lie over the rest. */
function bandOf({ pane, scroller }: Frame): { top: number; bottom: number } {
  const { top, bottom } = scroller.getBoundingClientRect();
  return {
    top: Math.max(top, pane.querySelector(".pane-head")?.getBoundingClientRect().bottom ?? top),
    bottom: Math.min(bottom, pane.querySelector(".dock")?.getBoundingClientRect().top ?? bottom),
  };
}

/** Those of some elements, given from the top down, that are on screen. */
function within(frame: Frame, elements: Iterable<Element>): HTMLElement[] {
  const band = bandOf(frame);
  const shown: HTMLElement[] = [];
  for (const element of elements) {
    const { top, bottom, height } = element.getBoundingClientRect();
    if (top >= band.bottom) break;
    const shownPx = Math.min(bottom, band.bottom) - Math.max(top, band.top);
    if (shownPx >= Math.min(SEEN_PX, height) && !element.matches(".since"))
      shown.push(element as HTMLElement);
  }
  return shown;
}
