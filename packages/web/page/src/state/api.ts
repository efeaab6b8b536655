import type { Problem } from "@postroom/web/protocol/common";
import type { DigestCalls } from "@postroom/web/protocol/digest";
import type { PostCalls } from "@postroom/web/protocol/posts";
import type { ChatCalls } from "@postroom/web/protocol/rooms";
import type { AccessCalls, SessionCalls } from "@postroom/web/protocol/sessions";
import type { TaskCalls } from "@postroom/web/protocol/tasks";
import { away, CUT, foreign, isProblem, unanswered } from "./faults.js";
import { tokens } from "./tokens.js";

type Calls = PostCalls & SessionCalls & AccessCalls & TaskCalls & DigestCalls & ChatCalls;

/** The pause for a call that is polled only when the reader asks. It is the longest that a timer takes. */
export const NEVER_MS = 2 ** 31 - 1;
const PATIENCE_MS_MIN = 60_000;
/** More than an export's last line takes. */
const END_LINE_BYTES = 200;
const END_LINE = /\n\{"type":"end"[^\n]*\}\n$/;

let patienceMs = PATIENCE_MS_MIN;

/** Says how long the page's server may take over a call, after which the page stops waiting. */
export function allowCalls(ms: number): void {
  patienceMs = Math.max(ms, PATIENCE_MS_MIN);
}

class CallFailed extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** A write that failed with the kind `away` may have been made. With any other kind it was not. */
export function problemOf(thrown: unknown): Problem {
  return thrown instanceof CallFailed ? thrown.problem : away("page", `the page failed: ${thrown}`);
}

export async function call<Name extends keyof Calls>(
  name: Name,
  request: Parameters<Calls[Name]>[0],
  signal?: AbortSignal,
  token = tokens.peek()[name.startsWith("room") ? "chat-store" : "board"],
): Promise<ReturnType<Calls[Name]>> {
  const ends = AbortSignal.any([AbortSignal.timeout(patienceMs), ...(signal ? [signal] : [])]);
  const response = await send(name, request, token, "application/json", ends);
  return response.json().catch((error) => fail(error instanceof SyntaxError ? foreign(response) : CUT));
}

/** A proxy may end a broken answer as if it were whole, so the export's own last line is looked for. */
export async function exportSession(session: string): Promise<Blob> {
  const response = await send("exportSession", { session }, tokens.peek().board, "application/x-ndjson");
  const file = await response.blob().catch(() => new Blob());
  const whole = END_LINE.test(await file.slice(-END_LINE_BYTES).text());
  return whole ? file : fail(away("link", "the export broke off before its end"));
}

async function send(
  name: string,
  body: object,
  token: string,
  answerType: string,
  signal?: AbortSignal,
): Promise<Response> {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    redirect: "manual",
    signal,
  }).catch(() => fail(unanswered()));
  if (response.ok && response.headers.get("content-type")?.startsWith(answerType)) return response;
  const said: unknown = await response.json().catch(() => undefined);
  return fail(isProblem(said) ? said : foreign(response));
}

function fail(problem: Problem): never {
  throw new CallFailed(problem);
}
