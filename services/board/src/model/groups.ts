const NONE: ReadonlySet<never> = new Set();

/** Items by a name that several may share, each group in the order of adding. */
export class Groups<Item> {
  readonly #byName = new Map<string, Set<Item>>();

  get isEmpty(): boolean {
    return this.#byName.size === 0;
  }

  names(): Iterable<string> {
    return this.#byName.keys();
  }

  get(name: string): ReadonlySet<Item> {
    return this.#byName.get(name) ?? NONE;
  }

  add(name: string, item: Item): void {
    this.#byName.set(name, (this.#byName.get(name) ?? new Set()).add(item));
  }

  delete(name: string, item: Item): void {
    const group = this.#byName.get(name);
    if (group?.delete(item) && group.size === 0) this.#byName.delete(name);
  }
}
