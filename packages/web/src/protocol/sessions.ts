import type { Page } from "./common.js";

/** Tells a session from a later one of the same name: by its newest post, or by its beginning if it has no posts. */
export interface Mark {
  readonly ordinal: number;
  readonly print: string;
}

/** A session as it is now. */
export interface Look {
  /** `other`: there is one of this name, but it does not bear the mark that was asked about. */
  readonly found: "same" | "other" | "none";
  readonly mark: Mark;
  /** 0 also if the board has no store. */
  readonly storedPosts: number;
}

/** What a command needs to reach a service from the machine of the page's server. */
export interface Access {
  /** With commas between replicas. */
  readonly address: string;
  readonly token: boolean;
  readonly tls: boolean;
  /** Empty if a public authority vouches for the service. */
  readonly caFile: string;
  readonly clientCertificate: boolean;
}

export interface SessionCalls {
  sessions(request: object): Page<string>;
  lookAtSession(request: { session: string; mark?: Mark | undefined }): Look;
  /** Deletes only if it finds the `same`. */
  deleteSession(request: { session: string; mark: Mark }): Pick<Look, "found">;
}

/** The calls about a service itself. */
export interface AccessCalls {
  access(request: object): Access;
  roomAccess(request: object): Access;
  checkToken(request: object): null;
  roomCheckToken(request: object): null;
  /** Answered by the page's server alone. */
  follow(request: object): null;
}
