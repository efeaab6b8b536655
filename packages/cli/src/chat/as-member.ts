import { Option } from "commander";
import { nonEmpty } from "../parse.js";

export interface AsFlags {
  readonly as?: string;
}

export function asOption(): Option {
  return new Option("--as <member>", "be this member, and do and see only what it may").argParser(nonEmpty);
}

/** The name that `flag` gives, for which --as stands in. */
export function named(flag: string, given: string | undefined, { as }: AsFlags): string {
  const name = given ?? as;
  if (name === undefined) throw new Error(`give ${flag} or --as`);
  return name;
}
