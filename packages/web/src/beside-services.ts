import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { rootCertificates } from "node:tls";
import type { TlsOptions } from "@postroom/client";
import type { RunningService } from "@postroom/server/start-service";
import type { WebConf } from "./conf.js";
import type { Target, Targets } from "./upstream.js";

type TlsRows = Pick<WebConf, "tls_cert" | "tls_key" | "tls_client_ca">;

export interface Neighbour extends Pick<RunningService, "name" | "address"> {
  readonly conf: TlsRows;
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const WILDCARDS: Readonly<Record<string, string>> = { "0.0.0.0": "127.0.0.1", "[::]": "[::1]" };

/** A page with no certificate of its own takes a service's TLS rows, so that it is as well guarded as they are. */
export function withServicesTls(conf: WebConf, services: readonly Neighbour[]): WebConf {
  const confs = services.map((service) => service.conf);
  const strictest = confs.find((rows) => rows.tls_client_ca) ?? confs.find((rows) => rows.tls_cert);
  if (conf.tls_cert || !strictest) return conf;
  const { tls_cert, tls_key, tls_client_ca } = strictest;
  return { ...conf, tls_cert, tls_key, tls_client_ca };
}

/** How to reach the services of this process. What `given` leaves out is taken from their own TLS rows. */
export function targetsOf(services: readonly Neighbour[], given: TlsOptions, givenCaFile?: string): Targets {
  return Object.fromEntries(
    services.map((service) => [
      service.name,
      { ...targetOf(service, given), caFile: givenCaFile ?? caFileOf(service.conf) },
    ]),
  );
}

/** An address that is listened on, as one to dial or to link to. */
export function dialable(host: string): string {
  return WILDCARDS[host] ?? host;
}

function targetOf({ address, conf }: Neighbour, given: TlsOptions): Target {
  const colon = address.lastIndexOf(":");
  const [host, port] = [dialable(address.slice(0, colon)), address.slice(colon + 1)];
  if (!conf.tls_cert) return { addresses: [`${host}:${port}`], tls: false };

  const own = readFileSync(conf.tls_cert);
  const clientCa = conf.tls_client_ca && readFileSync(conf.tls_client_ca);
  const ca = given.ca ?? [own, clientCa, ...rootCertificates].join("\n");
  const identity = given.cert ? given : { cert: own, key: readFileSync(conf.tls_key) };
  return {
    addresses: [`${certifiedName(own, host)}:${port}`],
    tls: clientCa ? { ...identity, ca } : { ca },
  };
}

/** Which of a service's own files has the root of its chain, if either has. */
function caFileOf({ tls_cert, tls_client_ca }: TlsRows): string | undefined {
  const last = certificatesIn(tls_cert).at(-1);
  const isRoot = (ca: X509Certificate): boolean => last?.verify(ca.publicKey) ?? false;
  const file = [tls_cert, tls_client_ca].find((file) => certificatesIn(file).some(isRoot));
  return file && resolve(file);
}

function certificatesIn(file: string): X509Certificate[] {
  const blocks = file ? readFileSync(file, "utf8").match(PEM_CERTIFICATE) : undefined;
  return (blocks ?? []).map((block) => new X509Certificate(block));
}

/** A name for `host` that the certificate covers. */
export function certifiedName(pem: Buffer, host: string): string {
  const certificate = new X509Certificate(pem);
  const covers = (name: string): unknown => {
    const bare = name.replace(/^\[|\]$/g, "");
    return isIP(bare) ? certificate.checkIP(bare) : certificate.checkHost(bare);
  };
  const names = ["127.0.0.1", "[::1]"].includes(host) ? ["localhost", host] : [host];
  return names.find(covers) ?? /DNS:([\w.-]+)/.exec(certificate.subjectAltName ?? "")?.[1] ?? host;
}
