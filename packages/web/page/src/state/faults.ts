// What the page can tell by itself about a request that its server did not answer.

import type { Cause, Problem } from "@postroom/web/protocol/common";

const KINDS: readonly unknown[] = ["token", "forbidden", "away", "absent", "missing", "refused"];

export const CUT: Problem = away("link", "the connection was cut");

export function away(cause: Cause, message: string): Problem {
  return { kind: "away", cause, message };
}

export function unanswered(): Problem {
  return navigator.onLine
    ? away("server", "the page's server does not answer")
    : away("offline", "this browser is offline");
}

/** For an answer that the page's server would not give. A browser hides the status of a redirect. */
export function foreign({ type, status }: Response): Problem {
  const how = type === "opaqueredirect" ? "a redirect, perhaps to sign in" : `HTTP ${status}`;
  return away("between", `something between this browser and the page's server answered with ${how}`);
}

export function isProblem(value: unknown): value is Problem {
  const { kind, message } = (value ?? {}) as Partial<Problem>;
  return KINDS.includes(kind) && typeof message === "string";
}
