import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BoardService } from "@postroom/contracts/board";
import { ChatStoreService } from "@postroom/contracts/chat";
import { mintToken } from "@postroom/server/access/token-file";
import { startService } from "../support/service.js";

export const SERVICES = { "chat-store": ChatStoreService, board: BoardService };

/** A service that asks for tokens. `grants` is `{ name: [level, ...prefixes] }`. */
export async function startGuarded(scope, name, grants, rows = {}) {
  const file = join(scope.tempDir(), "tokens");
  const [tokens, lines] = [{}, {}];
  for (const [holder, [level, ...prefixes]] of Object.entries(grants)) {
    ({ token: tokens[holder], line: lines[holder] } = mintToken(holder, level, prefixes));
  }
  writeFileSync(file, Object.values(lines).join("\n"));
  const server = await startService(scope, name, { auth_tokens_file: file, ...rows });
  return { server, address: server.address, tokens, lines, file };
}

/** A new authority, and a certificate from it for `altNames` that serves a server or a client. */
export function makeCertificates(scope, altNames = "DNS:localhost,IP:127.0.0.1") {
  const dir = scope.tempDir();
  const files = { ca: join(dir, "ca.pem"), cert: join(dir, "leaf.pem"), key: join(dir, "leaf.key") };
  const issue = (name, more) => {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`;
    const args = `${request} -keyout ${name}.key -out ${name}.pem ${more}`;
    execFileSync("openssl", args.trim().split(" "), { cwd: dir, stdio: "pipe" });
  };
  issue("ca", "");
  issue("leaf", `-CA ca.pem -CAkey ca.key -addext subjectAltName=${altNames}`);
  const pem = Object.fromEntries(Object.entries(files).map(([name, file]) => [name, readFileSync(file)]));
  return { files, pem };
}
