/** The result of one check. A note is worth knowing, but needs no mending. */
export interface Finding {
  readonly status: "ok" | "note" | "problem";
  /** What was checked, such as `hooks`. */
  readonly check: string;
  readonly text: string;
  /** For a problem, what to do. */
  readonly mend?: string;
}

export function ok(check: string, text: string): Finding {
  return { status: "ok", check, text };
}

export function note(check: string, text: string): Finding {
  return { status: "note", check, text };
}

export function problem(check: string, text: string, mend: string): Finding {
  return { status: "problem", check, text, mend };
}
