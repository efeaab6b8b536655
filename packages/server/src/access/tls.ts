import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext } from "node:tls";
import { ServerCredentials } from "@grpc/grpc-js";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import type { ServerConf } from "../rows.js";

export function serverCredentials(conf: ServerConf): ServerCredentials {
  if (!conf.tls_cert) return ServerCredentials.createInsecure();
  const cert = readRowFile("tls_cert", conf.tls_cert);
  const key = readRowFile("tls_key", conf.tls_key);
  const ca = conf.tls_client_ca ? readRowFile("tls_client_ca", conf.tls_client_ca) : null;
  usable("tls_cert and tls_key", () => createSecureContext({ cert, key }));
  // Node takes a bad CA file for an empty one, and would turn every client away without a word.
  if (ca) usable("tls_client_ca", () => new X509Certificate(ca));
  return ServerCredentials.createSsl(ca, [{ cert_chain: cert, private_key: key }], ca !== null);
}

/** Reads the file that a conf row names. */
export function readRowFile(row: string, file: string): Buffer {
  return usable(row, () => readFileSync(file));
}

function usable<T>(rows: string, load: () => T): T {
  try {
    return load();
  } catch (error) {
    throw new StartupError(`cannot use ${rows}: ${messageOf(error)}`);
  }
}
