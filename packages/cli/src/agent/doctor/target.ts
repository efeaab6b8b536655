import { asksForTls } from "../../remote-flags.js";
import { parseFlags, type Target, targetIn } from "../hook/flags.js";
import type { Invocation } from "../setup/command-line.js";

export type Variables = Readonly<Record<string, unknown>>;

/** Reads the flags of `invocation`, and for those that it lacks, the variables that it would be given. */
export function targetOf({ args }: Invocation, variables: Variables): Target {
  const target = targetIn(parseFlags(args).values, variables);
  return { ...target, tls: target.tls || asksForTls(variables) };
}

export function placeOf({ address, session }: Target): string {
  return `the session "${session}" at ${address}`;
}
