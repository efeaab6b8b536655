import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import { isLoopback } from "@postroom/server/rows";
import { quote } from "@postroom/shared/text";
import type { WebConf } from "../conf.js";
import { Failure } from "../problem.js";

/** Sent with every response. The page runs only its own script, and can turn no string into markup. */
export const SAFETY_HEADERS: Readonly<Record<string, string>> = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "font", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

/** The names by which the page may be reached. */
export class Site {
  readonly #conf: WebConf;
  readonly #ownNames: readonly string[];

  /** `linkHost` is the host in the link that the operator is shown. */
  constructor(conf: WebConf, linkHost: string) {
    this.#conf = conf;
    const local = isLoopback(conf.listen.host);
    this.#ownNames = [linkHost, conf.listen.host, ...(local ? [] : [hostname().toLowerCase()])];
  }

  /**
   * Refuses a request that another site made. Such a site shows in `Origin`, or in `Host` if it has pointed its own
   * name at this address. A browser sends `Origin` with every call, so only a plain file may be asked for without.
   */
  check({ headers: { host = "", origin } }: IncomingMessage, wanted: "file" | "call"): void {
    const { tls_cert, public_url } = this.#conf;
    const link = `${tls_cert ? "https" : "http"}://${host}`;
    const url = /^[\w.:[\]-]+$/.test(host) && URL.canParse(link) ? new URL(link) : undefined;
    const own = url && this.#isOwn(url.hostname);
    if (!own && !public_url.some((known) => known.hostname === url?.hostname)) {
      throw new Failure("forbidden", `${quote(host)} is not a name of this page; public_url adds one`);
    }
    if (origin === undefined && wanted === "file") return;
    if (!(own && origin === url.origin) && !public_url.some((known) => known.origin === origin)) {
      throw new Failure("forbidden", "the request is from another site; public_url names this page's own");
    }
  }

  #isOwn(name: string): boolean {
    if (isLoopback(name) || this.#ownNames.includes(name)) return true;
    // Nobody can point an IP address elsewhere.
    return !isLoopback(this.#conf.listen.host) && isIP(name.replace(/^\[|\]$/g, "")) !== 0;
  }
}
