// What the page and its server say to each other, as JSON. It is private to the two, which ship together.
// Each call is a POST to `api/<name>`.

export type ServiceName = "board" | "chat-store";

/** Why a call failed or a stream ended. */
export interface Problem {
  /** `token`: none or an unknown one. `away`: it may pass. `absent`: the page was started without the service. */
  readonly kind: "token" | "forbidden" | "away" | "absent" | "missing" | "refused";
  readonly message: string;
}

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly more: boolean;
}
