import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { extname } from "node:path";
import { gzipSync } from "node:zlib";
import { Failure } from "../problem.js";

const BUNDLE = new URL("../page/", import.meta.url);
const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

interface File {
  readonly type: string;
  readonly tag: string;
  readonly plain: Buffer;
  readonly gzipped: Buffer;
}

/** The bundled page. It is read once, so no request names a path on disk. */
export class Files {
  readonly #byPath = new Map<string, File>();

  constructor() {
    for (const name of readdirSync(BUNDLE)) {
      const plain = readFileSync(new URL(name, BUNDLE));
      this.#byPath.set(name === "index.html" ? "/" : `/${name}`, {
        type: TYPES[extname(name)] ?? "application/octet-stream",
        tag: `W/"${hash("sha256", plain, "base64url")}"`,
        plain,
        gzipped: gzipSync(plain),
      });
    }
  }

  serve(path: string, { headers }: IncomingMessage, response: ServerResponse): void {
    const file = this.#byPath.get(path);
    if (!file) throw new Failure("missing", "there is nothing here; the page is at /");
    const gzip = /\bgzip\b/.test(String(headers["accept-encoding"]));
    const fresh = headers["if-none-match"] === file.tag;
    response.writeHead(fresh ? 304 : 200, {
      "content-type": file.type,
      "cache-control": "no-cache",
      etag: file.tag,
      vary: "accept-encoding",
      ...(gzip && { "content-encoding": "gzip" }),
    });
    response.end(fresh ? undefined : file[gzip ? "gzipped" : "plain"]);
  }
}
