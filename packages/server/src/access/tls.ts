import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { ServerCredentials } from "@grpc/grpc-js";
import { readRowFile, usable } from "@postroom/shared/conf/row-file";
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
