import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** Choices that depend on the seed alone. */
export class Random {
  #generator;

  constructor(seed) {
    this.#generator = xoroshiro128plus(seed);
    // Seeds that are near each other begin alike.
    this.#generator.jump();
  }

  /** A whole number from `least` to `most`, both included. */
  between(least, most) {
    return uniformInt(this.#generator, least, most);
  }

  below(bound) {
    return this.between(0, bound - 1);
  }

  chance(probability) {
    return this.below(1e6) < probability * 1e6;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** One of the keys of `weights`, each as often as its weight says. */
  weighted(weights) {
    let left = this.below(Object.values(weights).reduce((sum, weight) => sum + weight));
    return Object.keys(weights).find((key) => {
      left -= weights[key];
      return left < 0;
    });
  }

  bytes(count) {
    return Buffer.from(Array.from({ length: count }, () => this.below(256)));
  }
}
