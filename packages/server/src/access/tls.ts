import { createPrivateKey, X509Certificate } from "node:crypto";
import { createSecureContext, type SecureContextOptions } from "node:tls";
import { ServerCredentials } from "@grpc/grpc-js";
import { readRowFile, usable } from "@postroom/shared/conf/row-file";
import type { ServerConf } from "../rows.js";

/** A server's certificate, key and client CA, which can be replaced while it listens. */
export class TlsCredentials extends ServerCredentials {
  readonly #conf: ServerConf;

  constructor(conf: ServerConf) {
    super({ requestCert: conf.tls_client_ca !== "" }, readTlsFiles(conf));
    this.#conf = conf;
  }

  /** Reads the files again, for new connections. If one is bad, this throws and changes nothing. */
  reload(): void {
    this.updateSecureContextOptions(readTlsFiles(this.#conf));
  }

  override _equals(other: ServerCredentials): boolean {
    return other === this;
  }
}

export function serverCredentials(conf: ServerConf): ServerCredentials {
  return conf.tls_cert ? new TlsCredentials(conf) : ServerCredentials.createInsecure();
}

export function readTlsFiles(
  conf: Pick<ServerConf, "tls_cert" | "tls_key" | "tls_client_ca">,
): SecureContextOptions {
  const cert = readPem("tls_cert", conf.tls_cert);
  const key = readPem("tls_key", conf.tls_key);
  const ca = conf.tls_client_ca ? readPem("tls_client_ca", conf.tls_client_ca) : undefined;
  // Every gRPC server takes its ciphers from this variable.
  const options = { cert, key, ca, ciphers: process.env.GRPC_SSL_CIPHER_SUITES };
  usable("tls_cert and tls_key", () => {
    // OpenSSL accepts a key of another type than the certificate's, and then fails every handshake.
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) {
      throw new Error("the key does not belong to the certificate");
    }
    createSecureContext(options);
  });
  // Node takes a bad CA file for an empty one, and would turn every client away without a word.
  if (ca) usable("tls_client_ca", () => new X509Certificate(ca));
  return options;
}

function readPem(row: string, file: string): Buffer {
  const contents = readRowFile(row, file);
  return usable(row, () => {
    if (!contents.includes("-----BEGIN")) throw new Error(`${file} is not a PEM file`);
    if (contents.lastIndexOf("-----END") < contents.lastIndexOf("-----BEGIN")) {
      throw new Error(`${file} is cut short`);
    }
    if (/BEGIN ENCRYPTED|Proc-Type: 4,ENCRYPTED/.test(contents.toString())) {
      throw new Error(`${file} needs a passphrase; give a key that has none`);
    }
    return contents;
  });
}
