import { createHash } from "node:crypto";

/** Seeded choices. Each name has its own series, so one actor's timing never changes another's choices. */
export class Random {
  #source;
  #draws = 0;

  constructor(seed, name) {
    this.#source = `${seed} ${name}`;
  }

  bytes(count) {
    return createHash("shake128", { outputLength: count })
      .update(`${this.#source} ${this.#draws++}`)
      .digest();
  }

  below(bound) {
    return this.bytes(6).readUIntLE(0, 6) % bound;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }
}
