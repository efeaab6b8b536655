/** The wait between two rounds of a loop, which can be cut short. */
export class Pause {
  #end: (() => void) | undefined;
  #skipNext = false;

  async wait(ms: number): Promise<void> {
    if (!this.#skipNext) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, ms);
        this.#end = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
    this.#end = undefined;
    this.#skipNext = false;
  }

  /** Ends the wait that is under way, or else the next. */
  skip(): void {
    this.#skipNext = true;
    this.#end?.();
  }
}
