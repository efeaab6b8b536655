import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

/** Each level includes those before it. "look" changes nothing, and "read" also keeps a reader's place. */
export const LEVELS = ["look", "read", "write", "admin"] as const;
export type Level = (typeof LEVELS)[number];

/** What a caller may do, and to which rooms or sessions. */
export class Grant {
  /** For a server that asks for no token. */
  static readonly everything = new Grant("", "admin", []);

  readonly name: string;
  readonly level: Level;
  /** Never empty: the empty prefix stands for every name. */
  readonly prefixes: readonly string[];

  constructor(name: string, level: Level, prefixes: readonly string[]) {
    this.name = name;
    this.level = level;
    this.prefixes = prefixes.length > 0 ? prefixes : [""];
  }

  covers(name: string): boolean {
    return this.prefixes.some((prefix) => name.startsWith(prefix));
  }

  requireName(name: string): void {
    if (this.covers(name)) return;
    if (name !== "") throw this.#forbidden(`does not cover ${quote(name)}`);
    throw this.#forbidden("has prefixes, so this call must give a name or a prefix that it covers");
  }

  requireEveryName(): void {
    if (!this.covers("")) throw this.#forbidden("has prefixes, and this call is about the whole store");
  }

  allows(level: Level): boolean {
    return LEVELS.indexOf(this.level) >= LEVELS.indexOf(level);
  }

  requireLevel(level: Level): void {
    if (!this.allows(level))
      throw this.#forbidden(`has the level ${this.level}, and this call needs ${level}`);
  }

  #forbidden(problem: string): Refusal {
    return new Refusal("FORBIDDEN", `the token ${quote(this.name)} ${problem}`, { token: this.name });
  }
}
