import { timingSafeEqual } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Metadata } from "@grpc/grpc-js";
import { Refusal } from "@postroom/shared/refusal";
import { Grant } from "./grant.js";
import { hashToken, readTokenFile, type TokenEntry } from "./token-file.js";

/** Turns a call's bearer token into a grant. */
export class Gatekeeper {
  readonly #file: string;
  #entries: TokenEntry[] = [];

  /** With no file, every caller may do everything. */
  constructor(file: string) {
    this.#file = file;
    this.reload();
  }

  admit(metadata: Metadata): Grant {
    if (!this.#file) return Grant.everything;
    const [, token] = /^bearer +(\S+)$/i.exec(String(metadata.get("authorization")[0] ?? "")) ?? [];
    if (!token) throw new Refusal("UNAUTHENTICATED", 'send the metadata "authorization: Bearer <token>"');
    const hash = hashToken(token);
    const [entry] = this.#entries.filter((known) => timingSafeEqual(known.hash, hash));
    if (!entry) throw new Refusal("UNAUTHENTICATED", "the token is not in auth_tokens_file");
    return entry.grant;
  }

  /** Reads the file again; a bad one changes nothing. An unchanged token keeps the very same Grant. */
  reload(): void {
    if (!this.#file) return;
    this.#entries = readTokenFile(this.#file).map(
      (entry) => this.#entries.find((old) => isDeepStrictEqual(old, entry)) ?? entry,
    );
  }
}
