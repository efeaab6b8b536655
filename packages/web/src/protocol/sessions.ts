import type { Page } from "./common.js";

export interface SessionCalls {
  sessions(request: object): Page<string>;
  deleteSession(request: { session: string }): object;
}
