import { type ChannelCredentials, credentials, Metadata } from "@grpc/grpc-js";
import { invalidField } from "@postroom/shared/refusal";
import { messageOf, quote } from "@postroom/shared/text";
import { bytes, flag, requireKnown, text, whole } from "../arguments.js";
import { type ClientOptions, type TlsOptions, timeoutOf } from "../options.js";

/** A client's options, checked and with their defaults. */
export interface Settings {
  readonly addresses: readonly string[];
  readonly credentials: ChannelCredentials;
  readonly metadata: Metadata;
  readonly timeoutMs: number;
  readonly keepaliveMs: number;
  readonly waitForServer: boolean;
  readonly onRetry: ((error: Error) => void) | undefined;
}

const KEYS = ["address", "token", "tls", "timeoutMs", "keepaliveMs", "waitForServer", "onRetry"];
const HOST_AND_PORT = /^(?:\[[\da-f:.]+\]|[\w.-]+):(\d{1,5})$/i;
const HOUR_MS = 3_600_000;

export function settingsOf(options: ClientOptions): Settings {
  requireKnown("options", options, KEYS);
  if (options.onRetry && typeof options.onRetry !== "function")
    throw invalidField("onRetry", "must be a function");
  return {
    addresses: addressesOf(options.address),
    credentials: credentialsOf(options.tls),
    metadata: metadataOf(options.token),
    timeoutMs: timeoutOf(options.timeoutMs, 60_000),
    keepaliveMs: whole("keepaliveMs", options.keepaliveMs ?? 5000, HOUR_MS, 1),
    waitForServer: flag("waitForServer", options.waitForServer ?? true),
    onRetry: options.onRetry,
  };
}

function addressesOf(given: ClientOptions["address"]): string[] {
  const addresses = [given].flat().flatMap((list) =>
    text("address", list)
      .trim()
      .split(/\s*,\s*/)
      .filter(Boolean),
  );
  if (addresses.length === 0) throw invalidField("address", "must name at least one host:port");
  for (const address of addresses) {
    const port = Number(HOST_AND_PORT.exec(address)?.[1]);
    if (!(port >= 1 && port <= 65_535)) throw invalidField("address", `${quote(address)} is not host:port`);
  }
  return addresses;
}

function credentialsOf(tls: ClientOptions["tls"]): ChannelCredentials {
  if (!tls) return credentials.createInsecure();
  const files: TlsOptions = tls === true ? {} : tls;
  requireKnown("tls", files, ["ca", "cert", "key"]);
  const pem = (name: keyof TlsOptions): Buffer | null => {
    if (files[name] === undefined) return null;
    const contents = Buffer.from(bytes(`tls.${name}`, files[name]));
    if (!contents.includes("-----BEGIN"))
      throw invalidField(`tls.${name}`, "must be the contents of a PEM file");
    return contents;
  };
  const [ca, key, cert] = [pem("ca"), pem("key"), pem("cert")];
  try {
    return credentials.createSsl(ca, key, cert);
  } catch (error) {
    throw invalidField("tls", `cannot be used: ${messageOf(error)}`);
  }
}

function metadataOf(given: string | undefined): Metadata {
  const metadata = new Metadata();
  // A token read from a file usually ends in a newline.
  const token = text("token", given ?? "").trim();
  if (/[^!-~]/.test(token)) throw invalidField("token", "must be printable ASCII without spaces");
  if (token) metadata.set("authorization", `Bearer ${token}`);
  return metadata;
}
