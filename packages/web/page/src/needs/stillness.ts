import { scrollerOf } from "../ui/reading.js";

/** Room is given back this long after the person has left the list, so that a click in progress lands first. */
const RELEASE_MS = 500;

/**
 * Keeps still what a person uses in a list, while the rest of it changes: the box that has the focus or the card
 * under the pointer, whichever was used last. A browser's own scroll anchoring cannot, since it stops at the ends
 * of the scroller. Here the list is padded there instead. Gives a way to stop.
 */
export function keepStill(list: HTMLElement): () => void {
  let focused: Element | undefined;
  let pointed: Element | undefined;
  /** The last used first, each with its distance from the start of the scroller's content. */
  let anchors: { element: Element; offset: number }[] = [];
  let scroller: HTMLElement | undefined;
  let [padding, timer] = [0, 0];

  const offsetOf = (element: Element, within: Element): number =>
    element.getBoundingClientRect().top - within.getBoundingClientRect().top + within.scrollTop;

  const hold = (...elements: (Element | undefined)[]): void => {
    clearTimeout(timer);
    const shown = elements.flatMap((element) => (element?.checkVisibility() ? element : []));
    const within = scrollerOf(list) as HTMLElement | undefined;
    if (!within || shown.length === 0) {
      anchors = [];
      timer = setTimeout(release, RELEASE_MS);
      return;
    }
    scroller = within;
    within.style.overflowAnchor = "none";
    // A list that shrank would pull the scroller back before that could be seen.
    list.style.minHeight = `${list.getBoundingClientRect().height}px`;
    anchors = shown.map((element) => ({ element, offset: offsetOf(element, within) }));
  };

  const release = (): void => {
    if (!scroller) return;
    const top = scroller.scrollTop - padding;
    padding = 0;
    list.style.paddingTop = list.style.minHeight = scroller.style.overflowAnchor = "";
    scroller.scrollTop = top;
    scroller = undefined;
  };

  const compensate = (): void => {
    const anchor = anchors.find(({ element }) => element.checkVisibility());
    const drift = anchor && scroller ? offsetOf(anchor.element, scroller) - anchor.offset : 0;
    if (scroller && drift !== 0) {
      const wanted = scroller.scrollTop + drift - padding;
      const top = Math.max(0, Math.ceil(wanted));
      scroller.scrollTop = top;
      if (scroller.scrollTop < wanted) {
        list.style.minHeight = `${Math.max(list.offsetHeight, top + innerHeight)}px`;
        scroller.scrollTop = top;
      }
      padding = Math.max(0, scroller.scrollTop - wanted);
      list.style.paddingTop = `${padding}px`;
    }
    if (anchors.length > 0) hold(...anchors.map(({ element }) => element));
  };

  const onKeys = ({ type, target }: Event): void => {
    focused = type === "focusout" ? undefined : (target as Element);
    hold(focused, pointed);
  };
  const onPointer = ({ type, target }: Event): void => {
    const card = type === "pointerleave" ? undefined : ((target as Element).closest(".need") ?? pointed);
    const element = focused && card?.contains(focused) ? focused : card;
    pointed = card;
    if (element !== anchors[0]?.element) hold(element, focused);
  };

  const stop = new AbortController();
  const { signal } = stop;
  for (const type of ["focusin", "keydown", "input"]) list.addEventListener(type, onKeys, { signal });
  // A box that is being removed loses the focus in the middle of a change, when nothing can be measured.
  list.addEventListener(
    "focusout",
    (event) => {
      const lost = focused;
      setTimeout(() => focused === lost && lost !== document.activeElement && onKeys(event));
    },
    { signal },
  );
  for (const type of ["pointermove", "pointerdown", "pointerleave"])
    list.addEventListener(type, onPointer, { signal });
  const changes = new MutationObserver(compensate);
  changes.observe(list, { childList: true, characterData: true, subtree: true });
  return () => {
    stop.abort();
    changes.disconnect();
    clearTimeout(timer);
    release();
  };
}
