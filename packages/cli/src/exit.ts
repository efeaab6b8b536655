import { constants } from "node:os";

/** Ends the command with this code and no message, after the clean-up on the way out has run. */
export class Exit extends Error {
  readonly code: number;

  constructor(code: number) {
    super(`exit ${code}`);
    this.code = code;
  }
}

/** Aborts on Ctrl-C or SIGTERM, with the Exit that a shell expects of each. */
export function interruption(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const)
    process.once(name, () => interrupt.abort(new Exit(128 + constants.signals[name])));
  return interrupt.signal;
}
