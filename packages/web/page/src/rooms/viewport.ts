import { scrollerOf } from "../ui/reading.js";

/** A message, and how far its top is below the top of what is in sight. */
export interface Sighting {
  readonly seq: number;
  readonly topPx: number;
}

export type Alignment = "start" | "center" | "end";

/** The part of a list of messages that is in sight. */
export class Viewport {
  readonly #body: HTMLElement;

  /** `body` is the pane's. On a phone the whole screen scrolls in its place. */
  constructor(body: HTMLElement) {
    this.#body = body;
  }

  get #scroller(): Element {
    return scrollerOf(this.#body.lastElementChild) ?? this.#body;
  }

  /** Where the bars that stick over the list end, and where the scroller does. */
  get #bounds(): { top: number; bottom: number } {
    const { top, bottom } = this.#scroller.getBoundingClientRect();
    return { top: top + Number.parseFloat(getComputedStyle(this.#body).scrollMarginTop), bottom };
  }

  get scrolledPx(): number {
    return this.#scroller.scrollTop;
  }

  /** From the top down. */
  sightings(): Sighting[] {
    const { top, bottom } = this.#bounds;
    return [...this.#body.querySelectorAll<HTMLElement>("[data-seq]")].flatMap((element) => {
      const box = element.getBoundingClientRect();
      const inSight = box.bottom > top + 1 && box.top < bottom;
      return inSight ? [{ seq: Number(element.dataset.seq), topPx: box.top - top }] : [];
    });
  }

  /** Goes to the top if there is no such message. */
  show(seq: number | undefined, alignment: Alignment, hiddenPx = 0): void {
    this.#pad(0);
    const box = this.#boxOf(seq);
    if (!box) {
      this.#scroller.scrollTop = 0;
      return;
    }
    const { top, bottom } = this.#bounds;
    const sparePx = Math.max(bottom - top - box.height, 0);
    const topPx = { start: hiddenPx < box.height ? -hiddenPx : 0, center: sparePx / 3, end: sparePx }[
      alignment
    ];
    this.#scroller.scrollTop += box.top - top - topPx;
  }

  /** Puts what was in sight before a change back where it was. False if all of it is gone. */
  restore(before: readonly Sighting[]): boolean {
    const left = before.filter(({ seq }) => this.#boxOf(seq));
    const kept = left.find(({ topPx }) => topPx >= 0) ?? left[0];
    const box = this.#boxOf(kept?.seq);
    if (!kept || !box) return false;
    const { top, bottom } = this.#bounds;
    const byPx = box.top - top - (kept.topPx + box.height > 0 ? kept.topPx : 0);
    const toPx = this.scrolledPx + byPx;
    if (Math.abs(byPx) < 1) return true;
    // A list that has become too short to be scrolled that far is lengthened.
    const endPx = this.#body.lastElementChild?.getBoundingClientRect().top ?? bottom;
    this.#pad(toPx > 0 ? Math.max(bottom - endPx + byPx, 0) : 0);
    this.#scroller.scrollTop = toPx;
    return true;
  }

  #pad(px: number): void {
    this.#body.style.setProperty("--slack", `${Math.ceil(px)}px`);
  }

  #boxOf(seq: number | undefined): DOMRect | undefined {
    return this.#body.querySelector(`[data-seq="${seq}"]`)?.getBoundingClientRect();
  }
}
