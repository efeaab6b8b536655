import type { Need } from "@postroom/web/protocol/stream";
import { computed, signal } from "@preact/signals";

/** A pointer that has moved over a card within this time is taken to be about to click. */
const POINTER_MS = 2000;

/** The cards that a person is using. They stay when they are settled, or another would take their place. */
export class InUse {
  readonly #typedIn = signal<Need | undefined>(undefined);
  readonly #pointedAt = signal<Need | undefined>(undefined);
  readonly needs = computed(() => [this.#typedIn.value ?? [], this.#pointedAt.value ?? []].flat());
  #timer = 0;

  /** Watches a list of cards, whose needs `find` gives by their keys. Gives a way to stop. */
  watch(list: HTMLElement, find: (key: string | undefined) => Need | undefined): () => void {
    const needAt = ({ target }: Event): Need | undefined =>
      find((target as Element).closest<HTMLElement>("[data-need]")?.dataset.need);
    const stop = new AbortController();
    const on = (type: string, listener: (event: Event) => void): void =>
      list.addEventListener(type, listener, { signal: stop.signal });
    const noteTyping = (event: Event): void => {
      if ((event.target as Element).matches(".composer *")) this.#typedIn.value = needAt(event);
    };
    on("focusin", noteTyping);
    on("input", noteTyping);
    on("focusout", ({ target }) => {
      // The box keeps the focus while another window is in front.
      if (target !== document.activeElement) this.#typedIn.value = undefined;
    });
    on("pointermove", (event) => this.#point(needAt(event)));
    on("click", () => this.#point(undefined));
    return () => stop.abort();
  }

  /** The person is done with the card. */
  readonly release = (): void => {
    this.#typedIn.value = undefined;
  };

  #point(need: Need | undefined): void {
    clearTimeout(this.#timer);
    this.#pointedAt.value = need;
    if (need) this.#timer = setTimeout(() => this.#point(undefined), POINTER_MS);
  }
}
