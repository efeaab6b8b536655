// What the page and its server say to each other, as JSON. It is private to the two, which ship together.
// Each call is a POST to `api/<name>`. The page imports only types from here, so zod stays out of its bundle.

import { z } from "zod";

export type ServiceName = "board" | "chat-store";

/** Why a call failed or a stream ended. */
export interface Problem {
  /** `token`: none or an unknown one. `away`: it may pass. `absent`: the page was started without the service. */
  readonly kind: "token" | "forbidden" | "away" | "absent" | "missing" | "refused";
  readonly message: string;
  /** What is at fault in an `away`, unless that is the service itself. */
  readonly cause?: Cause | undefined;
}

export type Cause =
  /** The browser has no network. */
  | "offline"
  /** Nothing answers at the page's address. */
  | "server"
  /** Something answered that is not the page's server, such as a proxy. */
  | "between"
  /** The connection broke, or cannot be made, though the page's server may be there. */
  | "link"
  /** The page's server answered that it cannot do this now. */
  | "page"
  /** The service answered that its store is failing. */
  | "store"
  /** The service answered that it is at a limit. */
  | "limit"
  /** What was being read has been deleted or replaced. */
  | "changed";

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly more: boolean;
}

export const inSession = z.object({ session: z.string() });
