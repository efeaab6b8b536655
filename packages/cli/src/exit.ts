/** Ends the command with this code and no message, after the clean-up on the way out has run. */
export class Exit extends Error {
  readonly code: number;

  constructor(code: number) {
    super(`exit ${code}`);
    this.code = code;
  }
}
