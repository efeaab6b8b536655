import type { Problem, ServiceName } from "@postroom/web/protocol/common";
import type { DigestCalls } from "@postroom/web/protocol/digest";
import type { PostCalls } from "@postroom/web/protocol/posts";
import type { ChatCalls } from "@postroom/web/protocol/rooms";
import type { SessionCalls } from "@postroom/web/protocol/sessions";
import type { TaskCalls } from "@postroom/web/protocol/tasks";
import { storedSignal } from "./stored.js";

type Calls = PostCalls & SessionCalls & TaskCalls & DigestCalls & ChatCalls;

export const SERVER_AWAY: Problem = { kind: "away", message: "the page's server does not answer" };

/** They last as long as the tab, and travel only in a header or a stream's first message. */
export const tokens = storedSignal<Record<ServiceName, string>>("sessionStorage", "tokens", {
  board: "",
  "chat-store": "",
});

/** The services often share their tokens, so the first one given is tried on both. */
export function setToken(service: ServiceName, token: string): void {
  const { board, "chat-store": chat } = tokens.value;
  tokens.value = { board: board || token, "chat-store": chat || token, [service]: token };
}

export function forgetTokens(): void {
  tokens.value = { board: "", "chat-store": "" };
  location.reload();
}

class CallFailed extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

export function problemOf(thrown: unknown): Problem {
  return thrown instanceof CallFailed ? thrown.problem : SERVER_AWAY;
}

export async function call<Name extends keyof Calls>(
  name: Name,
  request: Parameters<Calls[Name]>[0],
  signal?: AbortSignal,
): Promise<ReturnType<Calls[Name]>> {
  const service = name.startsWith("room") ? "chat-store" : "board";
  return (await send(service, name, request, signal)).json();
}

export async function exportSession(session: string): Promise<Blob> {
  return (await send("board", "exportSession", { session })).blob();
}

async function send(
  service: ServiceName,
  name: string,
  body: object,
  signal?: AbortSignal,
): Promise<Response> {
  const token = tokens.peek()[service];
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    signal,
  });
  if (!response.ok) throw new CallFailed(await response.json());
  return response;
}
